// --group, and what a new recording changes about who can read what is in its folder already.
#pragma once

#include "libop/cli/command_line.h"
#include "libop/files/directory.h"

namespace op {

inline constexpr const char* group_help =
    "let this group read the session and its images; 'none' for no group";

/// Empty for "none". Throws if there is no such group.
[[nodiscard]] std::string group_argument(const std::string& text);

/// oprofiled's and operf's --group. It writes to `group`.
[[nodiscard]] Option group_flag(std::string& group);

/// Nothing for an empty name. Throws unless this process may give its files to that group.
[[nodiscard]] std::optional<gid_t> group_to_share_with(const std::string& name);

/// Gives the folder's access to what every session needs, and takes the older sessions away from any other
/// group. It opens none of those to anyone. The caller holds the lock.
void settle_access(const Directory& session_dir);

}  // namespace op
