// What the machine's user and group lists say.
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

/// Nothing unless this process is root, and sudo made it so for another user.
[[nodiscard]] std::optional<UserIds> sudo_caller();

/// The number, if it has no name.
[[nodiscard]] std::string user_name(uid_t user);
[[nodiscard]] std::string group_name(gid_t group);

/// By name or number. Throws if there is no such group.
[[nodiscard]] gid_t find_group(const std::string& name);

/// Someone besides its owner and the `trusted` who may write to that file, as in "the group staff". Empty if
/// there is none.
[[nodiscard]] std::string other_writer(int fd, const struct stat& status,
                                       const std::vector<UserIds>& trusted);

}  // namespace op
