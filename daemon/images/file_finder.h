// Finds the very file behind a mapping. All of it may hang on the file system.
//
// By the time its record is read, the path may lead to another file, to none, or into a different mount
// namespace, and the file itself may have been rewritten. So a candidate must be the inode that was
// mapped, and must not have changed since. Where several files can pass for that inode, it must also have
// been reached as the process reached it.
#pragma once

#include "daemon/images/image.h"
#include "daemon/images/process_origins.h"

namespace op {

inline constexpr const char* file_was_replaced = "another file had taken its place before it could be opened";

struct FileSearch {
    CodeMapped mapping;
    Nanoseconds mapped_at = 0;
    ProcessOrigin origin;           ///< If the process has gone, its ancestors' views are tried.
    std::vector<ImageRef> earlier;  ///< Found for earlier mappings of the same path, device and inode.
};

/// The result has a file, or else a problem.
[[nodiscard]] MappedImage find_mapped_file(const FileSearch& search);

/// For a mapping that /proc listed, which may be years old: whether the process's memory shows that it is
/// not of `file`. No number shows that a path has been mounted over, or copied up on an overlay.
[[nodiscard]] bool has_other_file_in_memory(const CodeMapped& mapping, ImageFile& file);

/// The image of the new bytes, if the file has been overwritten in place; else null. Empty if it cannot be
/// read.
[[nodiscard]] std::optional<ImageRef> find_rewrite(const MappedImage& image);

/// Whether a file's time stamp is later than `time` on the record clock.
[[nodiscard]] bool is_stamped_after(Nanoseconds file_time, Nanoseconds time);

}  // namespace op
