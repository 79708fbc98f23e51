// ocount's output, as a table or in the brief format.
#pragma once

#include "daemon/count/event_counters.h"

#include <optional>

namespace op {

struct CountLayout {
    std::string subject;              ///< What was counted, in words.
    std::vector<std::string> labels;  ///< One for each event.
    std::string separated_by;         ///< The title of the column of CPUs or threads. Empty to add them up.
    bool brief = false;
};

/// The total of each event over all CPUs or threads.
[[nodiscard]] std::vector<CounterReading> summed(const std::vector<SubjectCounts>& counts);

/// With --time-interval, `wall_time` is the end of the interval.
[[nodiscard]] std::string format_counts(const CountLayout& layout, const std::vector<SubjectCounts>& counts,
                                        Nanoseconds duration, std::optional<Nanoseconds> wall_time);

}  // namespace op
