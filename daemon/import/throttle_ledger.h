// Turns perf's THROTTLE and UNTHROTTLE records into the samples that were never taken.
#pragma once

#include "daemon/perf_data/record_decoder.h"

#include <map>

namespace op {

class ThrottleLedger {
public:
    explicit ThrottleLedger(const RecordedEvents& events) : events_(&events) {}

    /// In the order of their times.
    void add(Nanoseconds time, const Throttling& throttling, Counters& counters);

    /// One for each event that was throttled.
    [[nodiscard]] std::vector<Warning> warnings() const;

private:
    struct Total {
        std::uint64_t times = 0;
        Nanoseconds duration = 0;
    };

    const RecordedEvents* events_;
    std::map<std::uint64_t, Nanoseconds> throttled_at_;  ///< By stream.
    std::map<std::size_t, Total> totals_;                ///< By event.
};

}  // namespace op
