// Opens a file only if another user could.
//
// Links are resolved first, and the result is then opened a step at a time, following none. So no race gains
// anything, and /proc/self cannot lend our own directories and descriptors to that user.
#pragma once

#include "libop/base/unique_fd.h"

#include <sys/types.h>

#include <set>
#include <string>
#include <vector>

namespace op {

struct ResolvedPath {
    std::string original;
    std::string base;                ///< A directory, which may have links in its name.
    std::vector<std::string> steps;  ///< From there. None was a link.
    std::set<uid_t> link_owners;     ///< Each of them had a say in where it leads.
};

/// `path` is taken from `base`, even if it is absolute. Steps that cannot be looked at stay as they are.
[[nodiscard]] ResolvedPath resolve_path(const std::string& base, const std::string& path);

/// A regular file, for reading, by a way that has no link. Sets errno if it fails.
[[nodiscard]] UniqueFd open_beneath(const std::string& base, const std::vector<std::string>& steps);

/// The same, as `user` with that user's groups. The kernel judges if we may change ids. If not, modes do, and
/// an ACL counts as a refusal.
[[nodiscard]] UniqueFd open_as_user(uid_t user, const ResolvedPath& path);

}  // namespace op
