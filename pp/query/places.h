// Turns a tally's offsets into places with names, opening each image once and closing it again.
#pragma once

#include "pp/query/tally.h"

namespace op {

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
    PlaceId place{};              ///< Of a sample that fell there.
    std::vector<FrameId> frames;  ///< The real function, and then those inlined in it.
};

/// One for each site. Fills in the profile's functions, places and frames. The symbol filters drop nothing
/// here, but leave their verdict in each function.
[[nodiscard]] std::vector<NamedSite> name_sites(const std::vector<Site>& sites, const Tally& tally,
                                                const Query& query, Profile& profile);

}  // namespace op
