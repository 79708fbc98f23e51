#include "libop/writer/open_for_writing.h"

#include "libop/base/error.h"
#include "libop/base/shell_word.h"
#include "libop/files/users.h"
#include "libop/format/layout.h"

#include <boost/filesystem/path.hpp>
#include <fcntl.h>
#include <fmt/format.h>

#include <tuple>

namespace op {
namespace {

namespace fs = boost::filesystem;

/// Strips a trailing "/" or "/.", which would make O_NOFOLLOW follow a link.
std::string without_trailing_slash(std::string path) {
    while (path.size() > 1 && (path.ends_with('/') || path.ends_with("/."))) {
        path.pop_back();
    }
    return path;
}

struct stat status_of(const Directory& dir) {
    struct stat status{};
    if (fstat(dir.fd(), &status) != 0) {
        const int reason = errno;
        throw os_error("cannot open the folder " + dir.path(), reason);
    }
    return status;
}

void check_safe_for_root(const Directory& dir) {
    const struct stat status = status_of(dir);
    const std::optional<UserIds> caller = sudo_caller();
    if (status.st_uid != 0 && (!caller || caller->user != status.st_uid)) {
        throw Error(
            fmt::format("will not write as root in {}: it belongs to {}, who is neither root nor the "
                        "user who called sudo",
                        dir.path(), user_name(status.st_uid)),
            "Choose a folder of root's or a new one, or run this as its owner, with or without sudo.");
    }
    const std::string writer = untrusted_writer(dir.fd(), status, {UserIds{}, caller.value_or(UserIds{})});
    if (!writer.empty()) {
        const bool is_sticky = (status.st_mode & S_ISVTX) != 0;  // As /tmp is.
        throw Error(
            fmt::format("will not write as root in {}: it is writable by others ({})", dir.path(), writer),
            "Choose a new folder, which may be inside it" +
                (is_sticky ? "." : ", or close it: chmod go-w " + shell_word(dir.path())));
    }
}

/// Empty if it does not exist.
std::optional<Directory> open_checked(const std::string& path) {
    const bool is_root = geteuid() == 0;
    const std::string plain = without_trailing_slash(path);
    UniqueFd fd{open(plain.c_str(), directory_flags | (is_root ? O_NOFOLLOW : 0))};
    if (!fd) {
        const int reason = errno;
        if (struct stat status{}; is_root && lstat(plain.c_str(), &status) == 0 && S_ISLNK(status.st_mode)) {
            throw Error(fmt::format("will not write as root in {}: it is a symbolic link", path),
                        "Name the folder that it leads to, if that is the one you mean.");
        }
        if (reason == ENOENT || reason == ENOTDIR) {
            return std::nullopt;
        }
        throw os_error("cannot open the folder " + path, reason,
                       reason == EACCES ? "Choose a folder that you can write to, with --session-dir." : "");
    }
    Directory dir(std::move(fd), path);
    if (is_root) {
        check_safe_for_root(dir);
    }
    return dir;
}

/// Guards against the directory being swapped after our mkdir(): it must still be ours, and empty.
bool is_fresh(const Directory& dir) {
    return status_of(dir).st_uid == geteuid() && dir.list().empty();
}

/// They are made world-readable, so that whoever may read the session directory can reach it.
void create_ancestors(const fs::path& path, const FileAccess& access) {
    constexpr mode_t mode = 0755;
    fs::path ancestor;
    for (const fs::path& component : path.parent_path()) {
        ancestor /= component;
        if (mkdir(ancestor.c_str(), mode) != 0) {
            continue;  // It exists, or creating the session directory will report the error.
        }
        UniqueFd fd{open(ancestor.c_str(), directory_flags | O_NOFOLLOW)};
        if (!fd) {
            continue;
        }
        if (const Directory made(std::move(fd), ancestor.string()); is_fresh(made)) {
            fchmod(made.fd(), mode);
            std::ignore =
                fchown(made.fd(), access.owner, access.shared ? FileAccess::same_group : access.group);
        }
    }
}

Directory create_checked(const std::string& path, const FileAccess& access) {
    const std::string plain = without_trailing_slash(path);
    create_ancestors(plain, access);
    const bool made = mkdir(plain.c_str(), S_IRWXU) == 0;
    const int reason = made ? ENOENT : errno;
    std::optional<Directory> dir = open_checked(path);
    if (!dir) {
        throw os_error("cannot create the folder " + path, reason == EEXIST ? ENOTDIR : reason,
                       "Choose a folder that you can write to.");
    }
    if (made && is_fresh(*dir)) {
        access.apply(dir->fd(), S_IRWXU);
    }
    return std::move(*dir);
}

FileAccess access_for(const Audience& audience) {
    FileAccess access{.owner = geteuid()};
    if (const std::optional<UserIds> caller = sudo_caller(); caller && audience.sudo_caller) {
        access = {caller->user, caller->group};
    }
    access.group = audience.group.value_or(access.group);
    access.shared = audience.group.has_value();
    return access;
}

Directory open_or_create(const std::string& path, const Audience& audience) {
    if (path.empty()) {
        throw Error("the name of the folder to write in is empty", "Give a path, or leave the option out.");
    }
    std::optional<Directory> dir = open_checked(path);
    return dir ? std::move(*dir) : create_checked(path, access_for(audience));
}

Directory for_audience(Directory dir, Audience audience) {
    audience.sudo_caller |= status_of(dir).st_uid != 0;
    dir.set_access(access_for(audience));
    return dir;
}

}  // namespace

Directory open_for_writing(const std::string& path) {
    Directory dir = open_or_create(path, {});
    Audience audience;
    if (const struct stat sessions = dir.status_of(layout::sessions); S_ISDIR(sessions.st_mode)) {
        if (FileAccess{.group = sessions.st_gid, .shared = true}.is_applied_to(sessions)) {
            audience.group = sessions.st_gid;
        }
        audience.sudo_caller = sessions.st_uid == sudo_caller().value_or(UserIds{}).user;
    }
    return for_audience(std::move(dir), audience);
}

Directory open_for_writing(const std::string& path, const Audience& audience) {
    return for_audience(open_or_create(path, audience), audience);
}

void check_for_writing(const std::string& path) {
    if (geteuid() == 0) {
        std::ignore = open_checked(path);
    }
}

}  // namespace op
