// Turns a tally's stacks into one prefix tree of named frames.
#pragma once

#include "pp/query/image_cache.h"
#include "pp/query/tally.h"

namespace op {

/// As place_samples(), and also fills in the profile's frames, calls and stacks. The stacks too have the
/// tally's owners, which this adds to, and events for columns. A key can come again, in either.
[[nodiscard]] std::vector<Entry> place_stacks(Tally& tally, const Query& query, ImageCache& images,
                                              Profile& profile);

}  // namespace op
