// Opens a file only if another user could.
//
// Symbolic links are resolved first, and the result is opened one component at a time with O_NOFOLLOW. So
// swapping a link gains nothing, and /proc/self cannot give that user our directories and fds.
#pragma once

#include "libop/base/unique_fd.h"

#include <sys/types.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

namespace op {

struct ResolvedPath {
    std::string original;
    std::string base;                     ///< A directory, which may have links in its name.
    std::vector<std::string> components;  ///< Components below `base`. None is a link.
    std::set<uid_t> link_owners;          ///< The owners of the links followed, who could redirect the path.
};

/// Resolves `path` relative to `base`, even if it is absolute. Inaccessible components are left as they are.
[[nodiscard]] ResolvedPath resolve_path(const std::string& base, const std::string& path);

/// Opens a regular file for reading, following no link below `base`. Sets errno on failure. `visit` gets each
/// directory on the way.
[[nodiscard]] UniqueFd open_beneath(const std::string& base, const std::vector<std::string>& components,
                                    const std::function<void(int)>& visit = {});

/// The same, with the permissions of `user` and that user's groups. If we may switch ids, the kernel checks
/// them. Otherwise we check the mode bits, and refuse anything that has an ACL.
[[nodiscard]] UniqueFd open_as_user(uid_t user, const ResolvedPath& path);

}  // namespace op
