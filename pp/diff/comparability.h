// Whether two profiles measure the same thing, and how to bring them to one unit.
#pragma once

#include "pp/query/comparison.h"

namespace op {

/// Leaves each profile one column: of time if both have that, else of an event that both have. Or throws.
void keep_one_event(Comparison& comparison);

/// Of a profile that has one column, as do those below.
[[nodiscard]] const EventInfo& sole_event(const Profile& profile);

/// Empty unless the event is a clock, or cycles whose recordings say how long they took.
[[nodiscard]] std::optional<double> nanoseconds_per_event(const Profile& profile);

/// Of each way in which the recordings differ that would pass for a change in the program.
void warn_of_unlike_sides(Comparison& comparison);

}  // namespace op
