// ocount's two layouts.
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

/// One row for all.
[[nodiscard]] std::vector<CounterReading> summed(const std::vector<SubjectCounts>& counts);

/// `wall_time` is given for an interval, and is its end.
[[nodiscard]] std::string format_counts(const CountLayout& layout, const std::vector<SubjectCounts>& counts,
                                        Nanoseconds duration, std::optional<Nanoseconds> wall_time);

}  // namespace op
