// A folder held by descriptor.
//
// The recorder often runs as root in a folder that someone else can rename things in. Working through
// the descriptor, and following no link below it, keeps every write inside.
#pragma once

#include "libop/base/unique_fd.h"
#include "libop/files/file_access.h"

#include <fcntl.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace op {

inline constexpr int folder_flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

/// Names are single path components. What it creates is private to the owner, unless set_access() says more.
/// Failures throw. A session directory that is to be written comes from open_for_writing().
class Directory {
public:
    Directory(UniqueFd fd, std::string path, std::optional<FileAccess> access = {});
    static Directory open(const std::string& path);
    /// Creates it, and those above it, if need be.
    static Directory create(const std::string& path);

    [[nodiscard]] int fd() const { return fd_.get(); }
    /// For messages.
    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] std::string path_of(std::string_view name) const;

    /// For all that is created or written through it, and through the folders got from it.
    void set_access(const FileAccess& access) { access_ = access; }
    [[nodiscard]] FileAccess access() const { return access_.value_or(FileAccess{}); }
    /// Gives an entry that access, with all that is in it. Passes over links of both kinds, and what it may
    /// not change.
    void adopt(const std::string& name) const;

    [[nodiscard]] Directory duplicate() const;
    /// Empty if there is no such entry.
    [[nodiscard]] std::optional<Directory> find_folder(const std::string& name) const;
    /// Creates it if need be.
    [[nodiscard]] Directory make_folder(const std::string& name) const;

    /// A regular file, with the flags of open(2). Root writes to none that has a second name.
    [[nodiscard]] UniqueFd open_file(const std::string& name, int flags) const;
    /// Readers see the old content or the new, never a part.
    void replace_file(const std::string& name, std::string_view content) const;

    [[nodiscard]] bool contains(const std::string& name) const;
    /// Sorted.
    [[nodiscard]] std::vector<std::string> list() const;
    void rename(const std::string& from, const std::string& to) const;
    /// A file, or a folder with all that is in it. A missing one is no error.
    void remove(const std::string& name) const;

private:
    [[noreturn]] void fail(std::string_view verb, std::string_view name) const;

    UniqueFd fd_;
    std::string path_;
    std::optional<FileAccess> access_;
};

}  // namespace op
