// Who may use what is written in a session directory.
#pragma once

#include <sys/stat.h>

namespace op {

/// The owner reads and writes, the group reads if `shared`, and nobody else does either.
struct FileAccess {
    static constexpr uid_t same_owner = static_cast<uid_t>(-1);
    static constexpr gid_t same_group = static_cast<gid_t>(-1);

    uid_t owner = same_owner;
    gid_t group = same_group;
    bool shared = false;

    [[nodiscard]] bool holds_for(const struct stat& status) const;

    /// For an open file or folder. `owner_bits` are added to those that it has. Does what the kernel and the
    /// file system allow, and never lets the wrong group read.
    void apply(int fd, mode_t owner_bits = 0) const;
};

}  // namespace op
