#include "libop/base/directory.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"

#include <boost/filesystem/operations.hpp>
#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>

namespace op {
namespace {

constexpr int folder_flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

}  // namespace

Directory::Directory(UniqueFd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}

Directory Directory::open(const std::string& path) {
    UniqueFd fd{::open(path.c_str(), folder_flags)};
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

void Directory::fail(std::string_view verb, std::string_view name) const {
    const int reason = errno;
    struct stat status{};
    const bool is_link = fstatat(fd(), std::string(name).c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                         S_ISLNK(status.st_mode);
    throw os_error(fmt::format("cannot {} {}", verb, path_of(name)), reason,
                   is_link ? "It is a symbolic link, and those are not followed here. Remove it." : "");
}

Directory Directory::duplicate() const {
    UniqueFd copy{openat(fd(), ".", folder_flags)};
    if (!copy) {
        fail("open", ".");
    }
    return {std::move(copy), path_};
}

std::optional<Directory> Directory::find_folder(const std::string& name) const {
    UniqueFd folder{openat(fd(), name.c_str(), folder_flags | O_NOFOLLOW)};
    if (folder) {
        return Directory{std::move(folder), path_of(name)};
    }
    if (errno != ENOENT) {
        fail("open the folder", name);
    }
    return std::nullopt;
}

Directory Directory::make_folder(const std::string& name) const {
    if (mkdirat(fd(), name.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
        fail("create the folder", name);
    }
    std::optional<Directory> folder = find_folder(name);
    if (!folder) {
        fail("open the folder", name);
    }
    return std::move(*folder);
}

UniqueFd Directory::open_file(const std::string& name, int flags) const {
    UniqueFd file{openat(fd(), name.c_str(), flags | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK, S_IRUSR | S_IWUSR)};
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0) {
        fail((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", name);
    }
    if (!S_ISREG(status.st_mode)) {
        throw Error(fmt::format("{} is not a regular file", path_of(name)), "Move it out of the way.");
    }
    return file;
}

void Directory::replace_file(const std::string& name, std::string_view content) const {
    const std::string draft = fmt::format(".draft.{}.tmp", gettid());
    try {
        remove(draft);
        write_all(open_file(draft, O_WRONLY | O_CREAT | O_EXCL).get(), content, path_of(name));
        if (renameat(fd(), draft.c_str(), fd(), name.c_str()) != 0) {
            fail("replace", name);
        }
    } catch (const Error&) {
        unlinkat(fd(), draft.c_str(), 0);
        throw;
    }
}

bool Directory::contains(const std::string& name) const {
    struct stat status{};
    return fstatat(fd(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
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
    if (const std::optional<Directory> folder = find_folder(name)) {
        for (const std::string& entry : folder->list()) {
            folder->remove(entry);
        }
    }
    if (unlinkat(fd(), name.c_str(), AT_REMOVEDIR) != 0) {
        fail("remove", name);
    }
}

}  // namespace op
