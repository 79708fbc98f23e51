// A directory that is held open by its fd.
//
// The recorder often runs as root in a directory where another user can rename things. Working relative to
// the fd, and following no symbolic link, keeps every write inside it.
#pragma once

#include "libop/base/unique_fd.h"
#include "libop/files/file_access.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace op {

inline constexpr int directory_flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

/// Names are single path components. Failures throw. New entries are private to their owner, unless
/// set_access() shares them. To write to a session directory, use open_for_writing().
class Directory {
public:
    Directory(UniqueFd fd, std::string path, std::optional<FileAccess> access = {});
    static Directory open(const std::string& path);
    /// Like `mkdir -p`.
    static Directory create(const std::string& path);

    [[nodiscard]] int fd() const { return fd_.get(); }
    /// For messages.
    [[nodiscard]] const std::string& path() const { return path_; }
    void set_path(std::string path) { path_ = std::move(path); }
    [[nodiscard]] std::string path_of(std::string_view name) const;

    /// Applies to everything created or written through this object or its subdirectories.
    void set_access(const FileAccess& access) { access_ = access; }
    [[nodiscard]] FileAccess access() const { return access_.value_or(FileAccess{}); }
    /// Applies access() to an existing entry, recursively. Skips symbolic links, hard links, and entries that
    /// it has no permission to change.
    void adopt(const std::string& name) const;

    [[nodiscard]] Directory duplicate() const;
    /// Empty if there is no such entry.
    [[nodiscard]] std::optional<Directory> find_directory(const std::string& name) const;
    /// Creates it if need be.
    [[nodiscard]] Directory make_directory(const std::string& name) const;

    /// Opens a regular file with the flags of open(2). As root, refuses to write to a hard-linked file.
    [[nodiscard]] UniqueFd open_file(const std::string& name, int flags) const;
    /// Atomic: readers see either the old content or the new.
    void replace_file(const std::string& name, std::string_view content) const;

    /// Of the entry itself, even if it is a symbolic link. All zero if there is none.
    [[nodiscard]] struct stat status_of(const std::string& name) const;
    [[nodiscard]] bool contains(const std::string& name) const { return status_of(name).st_mode != 0; }
    /// Sorted.
    [[nodiscard]] std::vector<std::string> list() const;
    void rename(const std::string& from, const std::string& to) const;
    /// Like `rm -rf`.
    void remove(const std::string& name) const;

private:
    [[noreturn]] void fail(std::string_view verb, const std::string& name) const;

    UniqueFd fd_;
    std::string path_;
    std::optional<FileAccess> access_;
};

}  // namespace op
