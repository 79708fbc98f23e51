// Turns a tally's stacks into one prefix tree of named frames.
#pragma once

#include "pp/query/tally.h"

#include <algorithm>

namespace op {

[[nodiscard]] inline bool has_stacks(const Recording& recording) {
    return recording.stack_depth != 0;
}

/// Whether any of its recordings has.
[[nodiscard]] inline bool has_stacks(const Session& session) {
    return std::ranges::any_of(session.recordings, [](const Recording& each) { return has_stacks(each); });
}

[[nodiscard]] inline bool all_have_stacks(const Session& session) {
    return std::ranges::all_of(session.recordings, [](const Recording& each) { return has_stacks(each); });
}

/// As place_samples(), and also fills in the profile's frames, calls and stacks. The stacks too have the
/// tally's owners, which this adds to, and events for columns. A key can come again, in either.
[[nodiscard]] std::vector<Entry> place_stacks(Tally& tally, const Query& query, Profile& profile);

}  // namespace op
