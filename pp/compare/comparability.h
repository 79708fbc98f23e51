// Whether two profiles measure the same thing, and how to bring them to one unit.
#pragma once

#include "pp/compare/runs.h"
#include "pp/query/query.h"

namespace op {

/// Leaves each profile one column: of time if both have that, else of an event that both have. Or throws.
void keep_one_event(Comparison& comparison);

/// This and the functions below need profiles with one column.
[[nodiscard]] const EventInfo& sole_event(const Profile& profile);

/// Empty unless the event is a clock, or cycles whose duration was recorded. It averages over all recordings,
/// or uses the one with index `only`.
[[nodiscard]] std::optional<double> nanoseconds_per_event(const Profile& profile,
                                                          std::optional<std::size_t> only = {});

/// The fraction of samples that were neither lost nor throttled: the new profile's divided by the old one's.
[[nodiscard]] double kept_ratio(const Comparison& comparison);

/// Empty unless every recording says what the kernel charged. The amounts must be times.
[[nodiscard]] std::optional<ChargedTime> charged_time(const Comparison& comparison, const Runs& old_runs,
                                                      const Runs& new_runs, const CostPair& total);

/// Lets a canary be compared with the rest of a fleet. It does nothing if both sides have the same hosts, or
/// one each.
void scale_to_new_hosts(Comparison& comparison, const Query& query, Runs& old_runs, const Runs& new_runs);

/// Warns of each difference between the recordings that could be mistaken for a change in the program.
void warn_if_not_comparable(Comparison& comparison, const Runs& old_runs, const Runs& new_runs);

}  // namespace op
