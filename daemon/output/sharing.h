// --group, and what a new recording changes about who can read what is in its directory already.
#pragma once

#include "libop/files/directory.h"

namespace op {

/// Nothing for an empty name. Throws unless this process may give its files to that group.
[[nodiscard]] std::optional<gid_t> group_to_share_with(const std::string& name);

/// Gives the directory's access to what every session needs, and takes the older sessions away from any other
/// group. It opens none of those to anyone. The caller holds the lock.
void apply_access(const Directory& session_dir);

}  // namespace op
