// The owner, group and mode of the files in a session directory.
#pragma once

#include <sys/stat.h>

namespace op {

/// The owner may read and write. The group may read if `shared` is set. Others have no access.
struct FileAccess {
    static constexpr uid_t same_owner = static_cast<uid_t>(-1);
    static constexpr gid_t same_group = static_cast<gid_t>(-1);

    uid_t owner = same_owner;
    gid_t group = same_group;
    bool shared = false;

    [[nodiscard]] bool is_applied_to(const struct stat& status) const;

    /// Sets the owner, group and mode of an open file or directory, and adds `owner_bits` to its mode. This
    /// is best effort, but never leaves the file readable by the wrong group.
    void apply(int fd, mode_t owner_bits = 0) const;
};

}  // namespace op
