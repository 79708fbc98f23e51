// Replaces `current` with its new generation. A kill at any moment leaves one of the two complete.
#pragma once

#include "daemon/retain/compaction.h"

namespace op {

/// An empty directory beside `current`, for the new generation. After the swap the old one has its name.
[[nodiscard]] Directory make_spare_generation(const Directory& sessions);

/// Appends to `next` what was written to `old` after `compacted`, and swaps the two. Throws, with nothing
/// changed, if it cannot, as when `old` is no longer `current`.
void swap_generations(const Directory& sessions, const Directory& old,
                      const std::vector<FileLength>& compacted, NewGeneration& next);

/// Whether a report holds the spare generation open.
[[nodiscard]] bool is_spare_generation_read(const Directory& sessions);
void remove_spare_generation(const Directory& sessions);

}  // namespace op
