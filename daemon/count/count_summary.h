// What ocount shows on a terminal when it is given no events: the usual ones, with the ratios between them.
#pragma once

#include "daemon/count/event_counters.h"
#include "libop/format/window.h"

#include <optional>

namespace op {

struct SummaryPlan {
    std::vector<std::string> events;  ///< The CPU clock is first.
    std::vector<std::string> notes;   ///< Why others are missing.
    bool counts_kernel = true;
};

/// Leaves out what this machine or this user cannot count.
[[nodiscard]] SummaryPlan plan_summary(const PmuCapabilities& machine, bool may_count_kernel);

struct SummaryTimes {
    Nanoseconds elapsed = 0;
    std::optional<CpuTime> charged;  ///< For a command that has exited.
};

/// `counts` has one for each of the plan's events.
[[nodiscard]] std::string format_summary(const SummaryPlan& plan, const std::string& subject,
                                         std::span<const CounterReading> counts, const SummaryTimes& times);

}  // namespace op
