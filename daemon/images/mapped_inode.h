// Whether an open file has the device and inode that a mapping was reported with, and what that proves.
//
// On most file systems those are what stat() gives, and no other file has them. Two are different:
//
// - btrfs reports one device for all its subvolumes, each of which numbers its inodes by itself. Different
//   files in two snapshots can agree in path, inode and even generation.
// - overlayfs reports either itself or the layer's file, and that depends on the kernel's version and on
//   whether perf or /proc is asked. So the file is mapped here too, to see what the kernel says of that.
#pragma once

#include "daemon/records/records.h"
#include "libop/base/file_stamp.h"

namespace op {

enum class FileSystem : std::uint8_t { plain, btrfs, overlay };

[[nodiscard]] FileSystem file_system_of(int fd, const FileStamp& stamp);

/// Whether stat() alone can tell if it is the mapped file.
[[nodiscard]] bool has_unique_inode(FileSystem system, const FileStamp& stamp, const CodeMapped& mapping);

enum class InodeMatch : std::uint8_t {
    different,
    same,
    same_number,  ///< Other files may match as well as this one does.
};

[[nodiscard]] InodeMatch match_inode(int fd, FileSystem system, const FileStamp& stamp,
                                     const CodeMapped& mapping);

}  // namespace op
