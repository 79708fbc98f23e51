// The directories that a compaction keeps beside `current`, and cleaning up after one that was killed.
#pragma once

#include "libop/files/directory.h"
#include "libop/format/layout.h"

namespace op {

/// The new generation while it is being written, and the old one after the swap.
inline constexpr const char* spare_generation = ".generation";
/// The old generation during the swap, on a file system that cannot exchange two names, such as NFS.
inline constexpr const char* replaced_generation = ".replaced";

/// Call it before `current` is used.
inline void recover_generations(const Directory& sessions) {
    if (sessions.contains(replaced_generation) && !sessions.contains(layout::current_session)) {
        sessions.rename(replaced_generation, layout::current_session);
    }
    sessions.remove(replaced_generation);
    sessions.remove(spare_generation);
}

}  // namespace op
