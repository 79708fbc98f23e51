// Turns a tally's stacks into one prefix tree of named frames.
#pragma once

#include "pp/query/image_cache.h"
#include "pp/query/tally.h"

namespace op {

/// Like place_samples(), but also fills in the profile's frames, calls and stacks, and adds to the tally's
/// owners. In the stacks too, `column` is an event index. Keys can repeat, in the entries and in the stacks.
[[nodiscard]] std::vector<Entry> place_stacks(Tally& tally, const Query& query, ImageCache& images,
                                              Profile& profile);

}  // namespace op
