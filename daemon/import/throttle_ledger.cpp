#include "daemon/import/throttle_ledger.h"

#include "libop/session/elapsed.h"

#include <fmt/format.h>

namespace op {
namespace {

/// 0 if the event's rate is unknown.
std::uint64_t samples_due_in(Nanoseconds duration, const RecordedEvent& event) {
    if (event.attributes.freq != 0) {
        return duration * std::min<std::uint64_t>(event.attributes.sample_freq, second) / second;
    }
    return event.is_clock() && event.period() != 0 ? duration / event.period() : 0;
}

}  // namespace

void ThrottleLedger::add(Nanoseconds time, const Throttling& throttling, Counters& counters) {
    if (throttling.is_on) {
        throttled_at_[throttling.stream] = time;
        ++totals_[throttling.event].times;
        counters.add(Counter::throttled_by_kernel);
    } else if (const auto start = throttled_at_.extract(throttling.stream)) {
        // It ends at the next tick that finds the event running. For any longer, the task or the CPU slept.
        const Nanoseconds duration = std::min(time - start.mapped(), 10 * millisecond);
        totals_[throttling.event].duration += duration;
        counters.add(Counter::throttled_by_kernel,
                     samples_due_in(duration, events_->all()[throttling.event]));
    }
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
