// Gets hold of the very file behind a mapping.
//
// By the time its record is read, the path may lead to another file, to none, or into a different mount
// namespace, and the file itself may have been rewritten. So a candidate must be the inode that was
// mapped, and must not have changed since.
#pragma once

#include "daemon/capture/records.h"
#include "daemon/track/tracked_image.h"

namespace op {

/// A file's times are taken from the last tick, and so can be this much too early.
inline constexpr Nanoseconds file_time_error = 10 * millisecond;

/// Sets the image's file, stamp and head hash, or else its problem. If the process has gone, the
/// mount namespaces and open files of its `forebears` are tried.
void hold_mapped_file(const CodeMapped& mapping, Nanoseconds mapped_wall_time,
                      const std::vector<std::uint32_t>& forebears, TrackedImage& image);

/// Whether a file that is held for an earlier mapping of the same inode is right for this one too.
[[nodiscard]] bool serves_mapping(const TrackedImage& image, Nanoseconds mapped_wall_time);

/// Whether the held file still has the bytes that it had when it was taken hold of.
[[nodiscard]] bool is_unchanged(const TrackedImage& image);

/// The image that a held file is now, after it was overwritten in place.
[[nodiscard]] std::shared_ptr<TrackedImage> image_as_rewritten(const TrackedImage& image);

/// Without the " (deleted)" that the kernel adds.
[[nodiscard]] std::string plain_path(std::string_view path);

}  // namespace op
