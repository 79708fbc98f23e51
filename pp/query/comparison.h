// Two profiles of the same events, with their functions matched by name.
#pragma once

#include "pp/query/query.h"

namespace op {

struct MatchedFunction {
    /// In the tables of the new profile, even for a function that only the old one has.
    OwnerId owner{};
    PlaceId place{};
    /// Both are in the order of the columns, which the two profiles share.
    Counts before;
    Counts after;
};

struct Comparison {
    Profile before;  ///< Only its session and its columns are still of use.
    Profile after;
    std::vector<MatchedFunction> functions;  ///< Those of one name in one image are summed.
};

/// Runs `query` as it is for the new profile, and with `old_specification` for the old one. Prints the
/// warnings of both. The query must be of functions, without groups or stacks. Tasks are merged, since
/// their numbers mean nothing in another run. Throws unless both have samples of the same events.
[[nodiscard]] Comparison compare_profiles(Query query, const Specification& old_specification);

}  // namespace op
