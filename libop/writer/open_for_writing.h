// Opens a session directory to write in it. doc/security.md has the rules.
//
// It is opened once, and judged by that descriptor. What is then created through it belongs to the folder's
// owner, so that root leaves nothing in a user's folder that they cannot read or remove.
#pragma once

#include "libop/files/directory.h"

namespace op {

/// Whom a recording is for, besides the folder's owner.
struct Audience {
    std::optional<gid_t> group;  ///< May read.
    bool sudo_caller = false;    ///< Owns what is written, even in a folder that is new or root's.
};

/// Creates it if need be. For root, throws if it is a link, can be written by others, or belongs to neither
/// root nor the user who called sudo. What is added is shared as the sessions in it are.
[[nodiscard]] Directory open_for_writing(const std::string& path);

/// The same, but what is added is for `audience`.
[[nodiscard]] Directory open_for_writing(const std::string& path, const Audience& audience);

/// Throws if it exists and open_for_writing() would refuse it. Changes nothing.
void check_for_writing(const std::string& path);

}  // namespace op
