// Turns a tally's offsets into places with names, opening each image once and closing it again.
//
// No image needs another, so each is named on one of several threads, and then added to the profile in its
// turn. libelf and libdw allow it as long as each handle is with one thread at a time.
#pragma once

#include "pp/query/tally.h"

namespace op {

/// `f [shared with g]`, of a function that has aliases.
[[nodiscard]] std::string shared_name_of(const Function& function);

/// Fills in the profile's functions and places, and applies the query's symbol filters. The entries have
/// the tally's owners, and events for columns. Empties the tally's images as it goes.
[[nodiscard]] std::vector<Entry> place_samples(Tally& tally, const Query& query, Profile& profile);

/// A point that stacks pass through.
struct Site {
    enum class Kind : std::uint32_t { code, signal_frame, truncation };

    FileOffset offset;
    ImageId image{};
    Kind kind = Kind::code;

    friend bool operator==(const Site&, const Site&) = default;
};

struct NamedSite {
    PlaceId place{};  ///< Of a sample that fell there.
    FrameId innermost{};
};

struct Sites {
    std::vector<FlatMap<Site, NamedSite>> by_image;
    IdTable<FrameId, FrameId> hosts;  ///< What each frame was inlined into. None for a real function.
};

/// Names the sites, and fills in their hosts and the profile's functions, places and frames. The symbol
/// filters drop nothing here, but leave their verdict in each function.
void name_sites(Sites& sites, const Tally& tally, const Query& query, Profile& profile);

}  // namespace op
