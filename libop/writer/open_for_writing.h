// Opens a session directory for writing. doc/security.md has the rules.
//
// The directory is opened once, and all checks use that fd. New files belong to the directory's owner, so
// that root never leaves files in a user's directory that the user cannot read or remove.
#pragma once

#include "libop/files/directory.h"

namespace op {

/// Who gets access to a recording, besides the directory's owner.
struct Audience {
    std::optional<gid_t> group;  ///< May read.
    bool sudo_caller = false;    ///< Give the files to the sudo caller, even in root's directory.
};

/// Creates the directory if need be. As root, throws if it is a symbolic link, is writable by others, or
/// belongs to neither root nor the sudo caller. New files get the same access as the existing sessions.
[[nodiscard]] Directory open_for_writing(const std::string& path);

/// The same, but `audience` gets access to new files.
[[nodiscard]] Directory open_for_writing(const std::string& path, const Audience& audience);

/// Throws if it exists and open_for_writing() would refuse it. Changes nothing.
void check_for_writing(const std::string& path);

}  // namespace op
