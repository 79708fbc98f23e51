// What a recorder or opcontrol that was killed leaves in a session directory, and getting past it.
#pragma once

#include "libop/files/directory.h"

namespace op {

/// For the holder of the directory's lock. What cannot be removed is left.
void remove_leftovers(const Directory& session_dir);

/// Those of Directory::replace_file() and ImageDraft. Nobody else may be writing there.
void remove_drafts(const Directory& directory);

/// Waits a moment if the lock's holder is about to let go: a killed recorder that the kernel is still
/// clearing away, or opcontrol at a --save or --reset. False if it is not, or has had long enough.
[[nodiscard]] bool wait_for_exiting_holder(int pid, int attempt);

}  // namespace op
