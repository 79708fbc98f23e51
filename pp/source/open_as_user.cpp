#include "pp/source/open_as_user.h"

#include "libop/base/file_io.h"
#include "libop/base/file_owner.h"
#include "libop/base/text.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <climits>
#include <functional>
#include <optional>
#include <ranges>
#include <system_error>
#include <thread>

namespace op {
namespace {

constexpr int no_follow_flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;

struct Credentials {
    uid_t user = any_user;
    gid_t group = any_user;
    std::vector<gid_t> groups;
};

Credentials credentials_of(uid_t user) {
    const passwd* entry = user != any_user ? getpwuid(user) : nullptr;
    if (entry == nullptr) {
        return {user};
    }
    const std::string name = entry->pw_name;
    Credentials credentials{user, entry->pw_gid, std::vector<gid_t>(NGROUPS_MAX)};
    int count = NGROUPS_MAX;
    count = std::max(getgrouplist(name.c_str(), credentials.group, credentials.groups.data(), &count), 0);
    credentials.groups.resize(static_cast<std::size_t>(count));
    return credentials;
}

/// For the calling thread alone, and for good. The C library's setgroups() would change every thread.
bool take_credentials(const Credentials& credentials) {
    if (syscall(SYS_setgroups, credentials.groups.size(), credentials.groups.data()) != 0) {
        return false;
    }
    setfsgid(credentials.group);
    setfsuid(credentials.user);
    // Those two report no failure, but an invalid id makes them return the present one.
    if (static_cast<gid_t>(setfsgid(static_cast<gid_t>(-1))) != credentials.group ||
        static_cast<uid_t>(setfsuid(static_cast<uid_t>(-1))) != credentials.user) {
        return false;
    }
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> no_capabilities{};
    return syscall(SYS_capset, &header, no_capabilities.data()) == 0;
}

/// Shows `visit` each directory on the way.
UniqueFd walk_to_file(const std::string& base, const std::vector<std::string>& steps,
                      const std::function<void(int)>& visit = {}) {
    UniqueFd directory;
    UniqueFd entry{open(base.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    for (auto step = steps.begin(); entry && step != steps.end(); ++step) {
        directory = std::move(entry);
        if (visit) {
            visit(directory.get());
        }
        entry = UniqueFd{openat(directory.get(), step->c_str(), no_follow_flags)};
    }
    const auto is_regular = [](const UniqueFd& fd) {
        struct stat status{};
        if (!fd || fstat(fd.get(), &status) != 0) {
            return false;
        }
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return S_ISREG(status.st_mode);
    };
    if (!is_regular(entry)) {  // Merely opening a device can have effects.
        return {};
    }
    UniqueFd file{openat(directory.get(), steps.back().c_str(),
                         O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
    return is_regular(file) ? std::move(file) : UniqueFd{};
}

/// Empty if we may not change ids.
std::optional<UniqueFd> open_with_credentials(const Credentials& credentials, const ResolvedPath& path) {
    std::optional<UniqueFd> file;
    int reason = 0;
    try {
        std::thread([&] {
            if (take_credentials(credentials)) {
                // The links on the way must be within the user's reach too.
                const UniqueFd reached{open(path.original.c_str(), O_PATH | O_CLOEXEC)};
                file = reached ? walk_to_file(path.base, path.steps) : UniqueFd{};
                reason = errno;
            }
        }).join();
    } catch (const std::system_error&) {
        return std::nullopt;
    }
    errno = reason;
    return file;
}

/// `bit` is S_IROTH or S_IXOTH.
bool mode_allows(const Credentials& credentials, int fd, mode_t bit) {
    struct stat status{};
    if (fstat(fd, &status) != 0) {
        return false;
    }
    if (status.st_uid == credentials.user) {
        return (status.st_mode & (bit << 6U)) != 0;
    }
    const bool is_member = std::ranges::count(credentials.groups, status.st_gid) != 0;
    return (status.st_mode & (is_member ? bit << 3U : bit)) != 0 &&
           getxattr(descriptor_path(fd).c_str(), "system.posix_acl_access", nullptr, 0) <= 0;
}

UniqueFd open_by_modes(const Credentials& credentials, const ResolvedPath& path) {
    bool is_in_reach = true;
    UniqueFd file = walk_to_file(path.base, path.steps,
                                 [&](int fd) { is_in_reach &= mode_allows(credentials, fd, S_IXOTH); });
    // The user's own file is no secret from them, whatever ACLs lie above it.
    if (!file || owner_of_file(file.get()) == credentials.user ||
        (is_in_reach && mode_allows(credentials, file.get(), S_IROTH))) {
        return file;
    }
    errno = EACCES;
    return {};
}

struct Link {
    uid_t owner = 0;
    std::string target;
};

/// Through one descriptor, so that the owner is that target's.
std::optional<Link> link_at(const std::string& path) {
    const UniqueFd fd{open(path.c_str(), no_follow_flags)};
    struct stat status{};
    if (!fd || fstat(fd.get(), &status) != 0 || !S_ISLNK(status.st_mode)) {
        return std::nullopt;
    }
    std::string target(PATH_MAX, '\0');
    const ssize_t length = readlinkat(fd.get(), "", target.data(), target.size());
    target.resize(static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
    return length > 0 ? std::optional(Link{status.st_uid, target}) : std::nullopt;
}

}  // namespace

ResolvedPath resolve_path(const std::string& base, const std::string& path) {
    constexpr unsigned max_links = 40;  // As in the kernel.
    ResolvedPath resolved{base + "/" + path, base};
    std::vector<std::string> remaining;  // The next is last.
    const auto go_by = [&](const std::string& way) {
        const std::vector<std::string_view> steps = split(way, '/');
        remaining.insert(remaining.end(), steps.rbegin(), steps.rend());
    };
    go_by(path);
    for (unsigned links = 0; !remaining.empty();) {
        const std::string step = std::move(remaining.back());
        remaining.pop_back();
        if (step == ".." && resolved.steps.empty()) {
            resolved.base += "/..";
        } else if (step == "..") {
            resolved.steps.pop_back();
        } else if (!step.empty() && step != ".") {
            resolved.steps.push_back(step);
            const std::optional<Link> link = link_at(resolved.base + "/" + join(resolved.steps, "/"));
            if (!link || ++links > max_links) {
                continue;
            }
            resolved.link_owners.insert(link->owner);
            resolved.steps.pop_back();
            if (link->target.starts_with('/')) {
                resolved.base = "/";
                resolved.steps.clear();
            }
            go_by(link->target);
        }
    }
    return resolved;
}

UniqueFd open_beneath(const std::string& base, const std::vector<std::string>& steps) {
    return walk_to_file(base, steps);
}

UniqueFd open_as_user(uid_t user, const ResolvedPath& path) {
    const Credentials credentials = credentials_of(user);
    std::optional<UniqueFd> file = open_with_credentials(credentials, path);
    return file ? std::move(*file) : open_by_modes(credentials, path);
}

}  // namespace op
