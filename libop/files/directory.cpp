#include "libop/files/directory.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"

#include <boost/filesystem/operations.hpp>
#include <dirent.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>

namespace op {
namespace {

/// Checks by name as well as by fd. Otherwise a hard link that is removed just after open() would be missed.
bool is_hard_linked(const struct stat& opened, const struct stat& named) {
    return opened.st_nlink > 1 ||
           (opened.st_nlink == 1 && (named.st_ino != opened.st_ino || named.st_nlink > 1));
}

}  // namespace

Directory::Directory(UniqueFd fd, std::string path, std::optional<FileAccess> access)
    : fd_(std::move(fd)), path_(std::move(path)), access_(access) {}

Directory Directory::open(const std::string& path) {
    UniqueFd fd{::open(path.c_str(), directory_flags)};
    if (!fd) {
        const int reason = errno;
        throw os_error(fmt::format("cannot open the folder {}", path), reason);
    }
    return {std::move(fd), path};
}

Directory Directory::create(const std::string& path) {
    const mode_t mask = umask(0);
    umask(mask | S_IWGRP | S_IWOTH);
    boost::system::error_code error;
    boost::filesystem::create_directories(path, error);
    umask(mask);
    if (error) {
        throw os_error(fmt::format("cannot create the folder {}", path), error.value(),
                       "Choose a folder that you can write to.");
    }
    return open(path);
}

std::string Directory::path_of(std::string_view name) const {
    return fmt::format("{}{}{}", path_, path_.ends_with('/') ? "" : "/", name);
}

void Directory::fail(std::string_view verb, const std::string& name) const {
    const int reason = errno;
    const bool is_link = S_ISLNK(status_of(name).st_mode);
    throw os_error(fmt::format("cannot {} {}", verb, path_of(name)), reason,
                   is_link ? "It is a symbolic link, and those are not followed here. Remove it." : "");
}

Directory Directory::duplicate() const {
    UniqueFd copy{openat(fd(), ".", directory_flags)};
    if (!copy) {
        fail("open", ".");
    }
    return {std::move(copy), path_, access_};
}

std::optional<Directory> Directory::find_directory(const std::string& name) const {
    UniqueFd dir{openat(fd(), name.c_str(), directory_flags | O_NOFOLLOW)};
    if (dir) {
        return Directory{std::move(dir), path_of(name), access_};
    }
    if (errno != ENOENT) {
        fail("open the folder", name);
    }
    return std::nullopt;
}

Directory Directory::make_directory(const std::string& name) const {
    const bool made = mkdirat(fd(), name.c_str(), S_IRWXU) == 0;
    if (!made && errno != EEXIST) {
        fail("create the folder", name);
    }
    std::optional<Directory> dir = find_directory(name);
    if (!dir) {
        fail("open the folder", name);
    }
    if (made && access_) {
        access_->apply(dir->fd(), S_IRWXU);
    }
    return std::move(*dir);
}

void Directory::adopt(const std::string& name) const {
    struct stat status = status_of(name);
    if (!access_ || (S_ISREG(status.st_mode) ? access_->is_applied_to(status) : !S_ISDIR(status.st_mode))) {
        return;
    }
    UniqueFd entry{openat(fd(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
    if (!entry || fstat(entry.get(), &status) != 0) {
        return;
    }
    if (S_ISDIR(status.st_mode)) {
        const Directory dir(std::move(entry), path_of(name), access_);
        access_->apply(dir.fd());
        for (const std::string& child : dir.list()) {
            dir.adopt(child);
        }
    } else if (S_ISREG(status.st_mode) && !is_hard_linked(status, status_of(name))) {
        access_->apply(entry.get());
    }
}

UniqueFd Directory::open_file(const std::string& name, int flags) const {
    constexpr mode_t mode = S_IRUSR | S_IWUSR;
    const bool writes = (flags & O_ACCMODE) != O_RDONLY;
    // Truncate later, after checking what kind of file this is.
    UniqueFd file{openat(fd(), name.c_str(),
                         (flags & ~O_TRUNC) | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, mode)};
    struct stat status{};
    // ENXIO means a FIFO without a reader, or a socket.
    if (file ? fstat(file.get(), &status) != 0 : errno != ENXIO) {
        fail(writes ? "write" : "read", name);
    }
    if (!S_ISREG(status.st_mode)) {
        throw Error(fmt::format("{} is not a regular file", path_of(name)), "Move it out of the way.");
    }
    if (writes && access_) {
        if (geteuid() == 0 && (flags & O_EXCL) == 0 && is_hard_linked(status, status_of(name))) {
            throw Error(fmt::format("will not write as root to {}: it is a hard link", path_of(name)),
                        "Remove it, or put a copy in its place.", EMLINK);
        }
        access_->apply(file.get(), mode);
    }
    if ((flags & O_TRUNC) != 0 && ftruncate(file.get(), 0) != 0) {
        fail("write", name);
    }
    return file;
}

void Directory::replace_file(const std::string& name, std::string_view content) const {
    const std::string temp_name = fmt::format(".draft.{}.tmp", gettid());
    try {
        remove(temp_name);
        write_all(open_file(temp_name, O_WRONLY | O_CREAT | O_EXCL).get(), content, path_of(name));
        if (renameat(fd(), temp_name.c_str(), fd(), name.c_str()) != 0) {
            fail("replace", name);
        }
    } catch (const Error&) {
        unlinkat(fd(), temp_name.c_str(), 0);
        throw;
    }
}

struct stat Directory::status_of(const std::string& name) const {
    struct stat status{};
    fstatat(fd(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW);
    return status;
}

std::vector<std::string> Directory::list() const {
    const auto close_stream = [](DIR* stream) { closedir(stream); };
    const std::unique_ptr<DIR, decltype(close_stream)> stream{fdopendir(duplicate().fd_.release())};
    if (!stream) {
        fail("list", ".");
    }
    std::vector<std::string> names;
    while (const dirent* entry = readdir(stream.get())) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") {
            names.emplace_back(name);
        }
    }
    std::ranges::sort(names);
    return names;
}

void Directory::rename(const std::string& from, const std::string& to) const {
    if (renameat(fd(), from.c_str(), fd(), to.c_str()) != 0) {
        fail("rename", from);
    }
}

void Directory::remove(const std::string& name) const {
    if (unlinkat(fd(), name.c_str(), 0) == 0 || errno == ENOENT) {
        return;
    }
    if (errno != EISDIR) {
        fail("remove", name);
    }
    if (const std::optional<Directory> dir = find_directory(name)) {
        for (const std::string& entry : dir->list()) {
            dir->remove(entry);
        }
    }
    if (unlinkat(fd(), name.c_str(), AT_REMOVEDIR) != 0) {
        fail("remove", name);
    }
}

}  // namespace op
