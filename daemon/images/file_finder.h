// Gets hold of the very file behind a mapping.
//
// By the time its record is read, the path may lead to another file, to none, or into a different mount
// namespace, and the file itself may have been rewritten. So a candidate must be the inode that was
// mapped, and must not have changed since. Where several files can pass for that inode, it must also have
// been reached as the process reached it.
#pragma once

#include "daemon/images/image.h"
#include "daemon/images/mapping_set.h"
#include "daemon/images/process_origins.h"
#include "daemon/records/records.h"
#include "daemon/system/descriptor_budget.h"
#include "daemon/system/file_times.h"

namespace op {

inline constexpr const char* file_was_replaced = "another file had taken its place before it could be opened";

/// The images that were found for earlier mappings of one path, device and inode.
using EarlierImages = std::span<const std::shared_ptr<TrackedImage>>;

/// Sets the image's file, stamp and head hash, or else its problem. If the process has gone, the
/// mount namespaces and open files of its ancestors are tried.
void hold_mapped_file(const CodeMapped& mapping, Nanoseconds mapped_at, const ProcessOrigin& origin,
                      EarlierImages earlier, TrackedImage& image);

/// For a mapping that /proc listed, which may be years old: whether the process's `memory` shows that it is
/// not of its image's file. No number shows that a path has been mounted over, or copied up on an overlay.
[[nodiscard]] bool has_other_file_in_memory(const CodeMapped& mapping, int memory);

/// Closes its file, if descriptors are too few for that need.
void let_go_unless_room(TrackedImage& image, FileNeed need);

/// For an image that was let go, which `task` has at `mapping`. False if there is no room for it, or it has
/// gone.
[[nodiscard]] bool hold_again(const Mapping& mapping, TaskRef task);

/// Whether a file that is held for an earlier mapping of the same inode is right for this one too.
[[nodiscard]] bool serves_mapping(const TrackedImage& image, Nanoseconds mapped_at);

/// Whether the held file still has the bytes that it had when it was taken hold of.
[[nodiscard]] bool is_unchanged(const TrackedImage& image);

/// Whether an overlay has made a copy of the held file to write to. Mappings keep the original.
[[nodiscard]] bool was_copied_up(const TrackedImage& image);

/// The image that a held file is now, after it was overwritten in place.
[[nodiscard]] std::shared_ptr<TrackedImage> image_as_rewritten(const TrackedImage& image);

/// Without the " (deleted)" that the kernel adds.
[[nodiscard]] std::string plain_path(std::string_view path);

}  // namespace op
