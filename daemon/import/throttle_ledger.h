// Turns perf's THROTTLE and UNTHROTTLE records into time, and into the samples that were never taken.
#pragma once

#include "daemon/perf_data/record_decoder.h"

#include <map>

namespace op {

/// Samples and throttlings come in the order of their times. Events are numbered as in the file.
class ThrottleLedger {
public:
    explicit ThrottleLedger(const RecordedEvents& events) : events_(&events) {}

    /// Needed only if the recording has throttlings.
    void note_sample(std::size_t event, const Sample& sample);
    /// Returns the length of the stop that this ends, if it does.
    Nanoseconds add(Nanoseconds time, const Throttling& throttling, Counters& counters);

    /// One for each event that was throttled.
    [[nodiscard]] std::vector<Warning> warnings() const;

private:
    using Place = std::tuple<std::size_t, std::uint16_t, std::uint32_t>;  ///< An event, a CPU and a tid.

    struct Stop {
        Nanoseconds time = 0;
        Nanoseconds interval = 0;  ///< Between its samples, if it had gone on. 0 if unknown.
    };

    struct Total {
        std::uint64_t times = 0;
        Nanoseconds duration = 0;
    };

    [[nodiscard]] Nanoseconds interval_at(Nanoseconds time, const Throttling& throttling) const;

    const RecordedEvents* events_;
    std::map<Place, Nanoseconds> last_samples_;
    std::map<std::uint64_t, Stop> stops_;  ///< By stream.
    std::map<std::size_t, Total> totals_;  ///< By event.
};

}  // namespace op
