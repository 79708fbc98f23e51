// Two profiles of the same events, with their functions matched by name.
#pragma once

#include "pp/command/query_options.h"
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
};

struct Comparison {
    Profile before;
    Profile after;
    ImagesWithLostNames lost_names;
    std::vector<MatchedFunction> functions;  ///< Those of one name in one image are summed.
    Counterparts of_old;
    Counterparts of_new;
    /// Each represents a whole image that has names on one side only.
    std::set<PlaceId> whole_images;
    std::vector<Warning> warnings;  ///< About the two together.

    /// Prints it too.
    void warn(Warning warning);
};

/// Runs `query` as it is for the new profile, and with `old_specification` for the old one. Prints the
/// warnings of both. The query must be of functions, without groups. Tasks are merged, since their numbers
/// mean nothing in another run. With StackQuery::if_recorded, both profiles have stacks or neither has.
[[nodiscard]] Comparison run_both_sides(QueryOptions query, const Specification& old_specification);

/// Whether the inlined code of a function is matched with the calls that were not inlined.
enum class InlinedCode : std::uint8_t { apart, with_calls };

/// Fills in the counterparts and `whole_images`.
void match_places(Comparison& comparison, InlinedCode inlined);

/// Calls run_both_sides() and match_places(), and fills in `functions`. Throws unless the profiles have
/// samples of the same events.
[[nodiscard]] Comparison compare_profiles(const QueryOptions& query, const Specification& old_specification);

}  // namespace op
