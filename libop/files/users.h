// Looks up users and groups.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

namespace op {

struct UserIds {
    uid_t user = 0;
    gid_t group = 0;
};

/// The user who ran sudo. Empty unless this process is root through sudo.
[[nodiscard]] std::optional<UserIds> sudo_caller();

/// The name, or the number if it has none.
[[nodiscard]] std::string user_name(uid_t user);
[[nodiscard]] std::string group_name(gid_t group);

/// By name or number. Throws if there is no such group.
[[nodiscard]] gid_t find_group(const std::string& name);

/// Describes someone who may write to the file, other than its owner and the `trusted` users, as in "the
/// group staff". Empty if there is nobody.
[[nodiscard]] std::string untrusted_writer(int fd, const struct stat& status,
                                           const std::vector<UserIds>& trusted);

}  // namespace op
