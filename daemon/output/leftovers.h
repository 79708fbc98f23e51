// What a recorder or opcontrol that was killed leaves in a session directory.
#pragma once

#include "libop/files/directory.h"

namespace op {

/// What a session is renamed to just before it is removed.
inline constexpr const char* discarded_session = ".discarded";

/// For the holder of the directory's lock. What cannot be removed is left.
void remove_leftovers(const Directory& session_dir);

/// Those of Directory::replace_file() and ImageDraft. Nobody else may be writing there.
void remove_drafts(const Directory& directory);

}  // namespace op
