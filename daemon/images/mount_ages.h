// Since when a mount is known to have existed.
//
// An overlay or a btrfs gets a device number when it is mounted, and the next mount reuses it. So the device
// of a mapping identifies a file only on a mount that is older than the mapping. The kernel keeps no time
// for a mount, but since Linux 6.8 it has an ID that is never reused, by which sightings can be dated.
#pragma once

#include "libop/base/clock.h"

#include <optional>
#include <string>

namespace op {

struct MountId {
    std::uint64_t number = 0;
    bool is_unique = false;  ///< It will never be reused.

    bool operator==(const MountId&) const = default;
};

/// Of `path`, or of `fd` if that is empty.
[[nodiscard]] std::optional<MountId> mount_id_of(int fd, const std::string& path = "");

/// Whether scan_mounts() is due. It never blocks.
[[nodiscard]] bool have_mounts_changed();
/// Notes that the recorder's own mounts exist now.
void scan_mounts();

/// The mount that `fd` is on existed at `time`, on the record clock.
void note_mount(int fd, Nanoseconds time);

[[nodiscard]] bool mount_existed_at(int fd, Nanoseconds time);

[[nodiscard]] bool is_on_same_mount(int fd, const std::string& path);

}  // namespace op
