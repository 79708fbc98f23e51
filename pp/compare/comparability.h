// Whether two profiles measure the same thing, and how to bring them to one unit.
#pragma once

#include "pp/compare/runs.h"

namespace op {

/// Leaves each profile one column: of time if both have that, else of an event that both have. Or throws.
void keep_one_event(Comparison& comparison);

/// Of a profile that has one column, as do those below.
[[nodiscard]] const EventInfo& sole_event(const Profile& profile);

/// Empty unless the event is a clock, or cycles whose recordings say how long they took. It is of all the
/// recordings, or of the one with that index.
[[nodiscard]] std::optional<double> nanoseconds_per_event(const Profile& profile,
                                                          std::optional<std::size_t> only = {});

/// New over old, of the share of samples that were neither lost nor throttled.
[[nodiscard]] double kept_ratio(const Comparison& comparison);

/// Empty unless every recording says what the kernel charged. The amounts must be times.
[[nodiscard]] std::optional<ChargedTime> charged_time(const Comparison& comparison, const Runs& old_runs,
                                                      const Runs& new_runs, const CostPair& total);

/// Of each way in which the recordings differ that would pass for a change in the program.
void warn_of_unlike_sides(Comparison& comparison, const Runs& old_runs, const Runs& new_runs);

}  // namespace op
