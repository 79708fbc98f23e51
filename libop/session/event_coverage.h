// How much of a counted event its samples cover, by the counter's own figures.
#pragma once

#include "libop/session/session.h"

namespace op {

/// Each is a share of what the one before has left.
struct EventCoverage {
    double followed = 1;     ///< A per-task event was on the task, and its kind of core has it.
    double scheduled = 1;    ///< It had a counter. Weights are scaled up for the rest.
    double unthrottled = 1;  ///< That was counting.
    double delivered = 1;    ///< What it counted led to interrupts.
    double kept = 1;         ///< Their samples were not lost.
    bool is_sure = false;    ///< It counted so much that unfinished periods do not explain `delivered`.

    [[nodiscard]] double share() const { return followed * scheduled * unthrottled * delivered * kept; }
};

/// Empty for a clock or a wait, and if the recording lacks those figures.
[[nodiscard]] std::optional<EventCoverage> event_coverage(const StoredRecording& recording,
                                                          std::size_t event);

/// For one of `session.events`, of any kind but a wait. Empty if no recording tells.
[[nodiscard]] std::optional<double> coverage_percent(const Session& session, std::uint32_t event);

/// One for each event of which less than 90% is covered.
[[nodiscard]] std::vector<Warning> check_event_coverage(const StoredRecording& recording);

}  // namespace op
