// Puts a new generation of `current` in the place of the old, so that a kill at any moment leaves one of them
// there, whole.
#pragma once

#include "daemon/retain/compaction.h"

namespace op {

/// An empty folder beside `current`, for the new generation. After the swap the old one has its name.
[[nodiscard]] Directory make_spare_generation(const Directory& sessions);

/// Adds to `next` what `old` has gained over `compacted`, and swaps the two. Throws, with nothing changed,
/// if it cannot, as when `old` is no longer `current`.
void swap_generations(const Directory& sessions, const Directory& old,
                      const std::vector<FileLength>& compacted, NewGeneration& next);

/// Whether a report holds the spare generation open.
[[nodiscard]] bool is_spare_generation_read(const Directory& sessions);
void remove_spare_generation(const Directory& sessions);

}  // namespace op
