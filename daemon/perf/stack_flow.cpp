#include "daemon/perf/stack_flow.h"

#include "daemon/system/online_cpus.h"
#include "libop/base/quantity.h"

#include <algorithm>
#include <bit>

namespace op {
namespace {

std::uint64_t likely_rate(const PlannedEvent& event) {
    if (event.frequency != 0) {
        return event.frequency;
    }
    constexpr std::uint64_t fast_cpu_hertz = 4 * second;
    constexpr std::uint64_t guess_for_other_events = 4000;
    if (!event.type.measures_time()) {
        return guess_for_other_events;
    }
    return (event.is_clock() ? second : fast_cpu_hertz) / event.info.count + 1;
}

}  // namespace

StackFlow StackFlow::of(std::span<const PlannedEvent> events, std::uint32_t window) {
    StackFlow flow{.window = window, .cpus = online_cpus().size()};
    for (const PlannedEvent& event : events) {
        flow.samples_per_second += likely_rate(event);
    }
    return flow;
}

std::size_t StackFlow::ring_size(std::size_t rings_per_cpu) const {
    constexpr std::size_t max_total_size = 512 * mebibyte;
    const std::size_t wanted = std::bit_ceil(samples_per_second * window * 128 / 1000);
    const std::size_t share = std::bit_floor(max_total_size / (cpus * rings_per_cpu));
    return std::clamp(std::min(wanted, share), mebibyte, 16 * mebibyte);
}

std::size_t StackFlow::min_ring_size() const {
    constexpr std::size_t min_window = 4096;
    return std::bit_ceil(4 * std::max<std::size_t>(window, min_window));
}

Nanoseconds StackFlow::time_to_fill(std::size_t ring_size) const {
    return ring_size / window * second / samples_per_second;
}

std::size_t StackFlow::budget() const {
    // Enough for 200 ms. A stack waits about 40 ms: 20 for ordering, and the rest for the next pass.
    return std::clamp(samples_per_second * window * cpus / 5, 48 * mebibyte, 256 * mebibyte);
}

}  // namespace op
