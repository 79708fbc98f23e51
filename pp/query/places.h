// Turns a tally's offsets into named places.
//
// Each image is named on one of several threads, and then added to the profile in order. libelf and libdw
// allow that as long as only one thread at a time uses each handle.
#pragma once

#include "pp/query/image_places.h"

namespace op {

/// Fills in the profile's functions and places, applies the symbol filters, and empties the tally's images.
/// In the entries, `column` is an event index and `owner` indexes the tally's owners.
[[nodiscard]] std::vector<Entry> place_samples(Tally& tally, const Query& query, ImageCache& cache,
                                               Profile& profile);

struct Sites {
    std::vector<OrderedMap<Site, NamedSite>> by_image;
    IdTable<FrameId, FrameId> hosts;  ///< What each frame was inlined into. None for a real function.
};

/// Names the sites, and fills in their hosts and the profile's functions, places and frames. The symbol
/// filters drop nothing here, but leave their verdict in each function.
void name_sites(Sites& sites, const Tally& tally, const Query& query, ImageCache& cache, Profile& profile);

}  // namespace op
