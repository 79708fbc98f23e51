// Turns a tally's offsets into places with names, opening each image once and closing it again.
#pragma once

#include "pp/query/tally.h"

namespace op {

/// Fills in the profile's functions and places, and applies the query's symbol filters. The entries have
/// the tally's owners, and events for columns. Empties the tally's images as it goes.
[[nodiscard]] std::vector<Entry> place_samples(Tally& tally, const Query& query, Profile& profile);

}  // namespace op
