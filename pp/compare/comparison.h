// Two profiles of the same events, with their functions matched by name. Comparing prints nothing.
#pragma once

#include "pp/compare/lost_names.h"

#include <set>

namespace op {

struct MatchedFunction {
    /// In the tables of the new profile, even for a function that only the old one has.
    OwnerId owner{};
    PlaceId place{};
    /// Both are in the order of the columns, which the two profiles share.
    Counts before;
    Counts after;
};

/// Maps one side's ids to the owner or place in the new profile that represents all that match it.
struct Counterparts {
    std::vector<OwnerId> owners;
    std::vector<PlaceId> places;

    [[nodiscard]] OwnerId of(OwnerId id) const { return owners[number_of(id)]; }
    [[nodiscard]] PlaceId of(PlaceId id) const { return places[number_of(id)]; }
};

/// The caller gives the first three members. The profiles must be of functions, without groups.
struct Comparison {
    Profile before;
    Profile after;
    ImagesWithLostNames lost_names;
    std::vector<MatchedFunction> functions;  ///< Those of one name in one image are summed.
    Counterparts of_old;
    Counterparts of_new;
    /// Each represents a whole image that has names on one side only.
    std::set<PlaceId> whole_images;
    std::vector<std::string> notices;  ///< What the comparison chose or merged by itself.
    std::vector<Warning> warnings;     ///< About the two together.
};

/// Whether the inlined code of a function is matched with the calls that were not inlined.
enum class InlinedCode : std::uint8_t { apart, with_calls };

/// Fills in the counterparts and `whole_images`.
void match_places(Comparison& comparison, InlinedCode inlined);

/// Calls match_places(), and fills in `functions`. Throws unless the profiles have the same events.
void compare_profiles(Comparison& comparison);

}  // namespace op
