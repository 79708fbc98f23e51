#pragma once

#include "libop/base/clock.h"

#include <sys/stat.h>

#include <compare>
#include <optional>

namespace op {

/// Identifies one version of one file on a machine, without reading it.
struct FileStamp {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::uint64_t size = 0;
    Nanoseconds modified = 0;
    Nanoseconds changed = 0;  ///< ctime. Unlike mtime, it cannot be set to an earlier value.

    friend auto operator<=>(const FileStamp&, const FileStamp&) = default;
};

inline FileStamp stamp_of(const struct stat& status) {
    return {status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_size),
            to_nanoseconds(status.st_mtim), to_nanoseconds(status.st_ctim)};
}

inline std::optional<FileStamp> stamp_of(int fd) {
    struct stat status{};
    return fstat(fd, &status) == 0 ? std::optional(stamp_of(status)) : std::nullopt;
}

/// Whether an open file or directory has been removed.
inline bool is_unlinked(int fd) {
    struct stat status{};
    return fstat(fd, &status) != 0 || status.st_nlink == 0;
}

}  // namespace op
