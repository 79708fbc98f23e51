#include "daemon/import/throttle_ledger.h"

#include "libop/session/elapsed.h"

#include <fmt/format.h>

namespace op {

void ThrottleLedger::note_sample(std::size_t event, const Sample& sample) {
    last_samples_[{event, sample.cpu, sample.task.tid}] = sample.time;
}

Nanoseconds ThrottleLedger::interval_at(Nanoseconds time, const Throttling& throttling) const {
    const RecordedEvent& event = events_->all()[throttling.event];
    if (event.is_clock()) {
        return event.period();
    }
    if (event.attributes.freq != 0) {
        return second / std::max<std::uint64_t>(event.attributes.sample_freq, 1);
    }
    // The record comes before the sample that caused it. No kernel takes one in under a microsecond.
    const auto last = last_samples_.find({throttling.event, throttling.cpu, throttling.tid});
    return last != last_samples_.end() && time - last->second >= microsecond ? time - last->second : 0;
}

Nanoseconds ThrottleLedger::add(Nanoseconds time, const Throttling& throttling, Counters& counters) {
    if (throttling.is_on) {
        stops_[throttling.stream] = {time, interval_at(time, throttling)};
        ++totals_[throttling.event].times;
        counters.add(Counter::throttled_by_kernel);
        return 0;
    }
    const auto entry = stops_.extract(throttling.stream);
    if (!entry) {
        return 0;
    }
    // It ends at the next tick that finds the event running. For any longer, the task or the CPU slept.
    const Stop& stop = entry.mapped();
    const Nanoseconds duration = std::min(time - stop.time, 10 * millisecond);
    totals_[throttling.event].duration += duration;
    counters.add(Counter::throttled_by_kernel, stop.interval != 0 ? duration / stop.interval : 0);
    return duration;
}

std::vector<Warning> ThrottleLedger::warnings() const {
    std::vector<Warning> warnings;
    warnings.reserve(totals_.size());
    for (const auto& [event, total] : totals_) {
        warnings.push_back(
            {"throttled",
             fmt::format("the kernel throttled {} (times: {}, about {} in all), and took "
                         "no samples meanwhile; record at a lower rate",
                         events_->all()[event].describe().name, total.times, time_text(total.duration))});
    }
    return warnings;
}

}  // namespace op
