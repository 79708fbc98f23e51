#include "daemon/lossless/ring_capacity.h"

#include "daemon/system/online_cpus.h"
#include "libop/base/quantity.h"

#include <algorithm>
#include <bit>

namespace op {
namespace {

std::uint64_t peak_rate(const PlannedEvent& event) {
    constexpr std::uint64_t fastest_counter = 5 * second;
    constexpr std::uint64_t fastest_software_event = 500'000;
    constexpr std::uint64_t max_interrupt_rate = 100'000;
    if (event.frequency != 0) {
        return event.frequency;
    }
    if (event.is_clock() || event.type.needs_pmu()) {
        return std::min(max_interrupt_rate,
                        (event.is_clock() ? second : fastest_counter) / event.info.count + 1);
    }
    return fastest_software_event / event.info.count + 1;
}

/// On one CPU. Of all events together, as the module gives them one ring.
std::uint64_t bytes_per_second(std::span<const PlannedEvent> events, std::uint32_t stack_window) {
    constexpr std::size_t plain_sample = 64;
    constexpr std::size_t registers_and_kernel_frames = 1280;
    const std::size_t size =
        plain_sample + (stack_window == 0 ? 0 : stack_window + registers_and_kernel_frames);
    std::uint64_t total = 0;
    for (const PlannedEvent& event : events) {
        total += peak_rate(event) * size;
    }
    return std::max<std::uint64_t>(total, 1);
}

}  // namespace

std::size_t plain_ring_size(std::size_t rings_per_cpu, std::size_t cpus) {
    // The least holds 40 ms of samples at the highest rate, and 2 s at the default one.
    return std::clamp(std::bit_floor(128 * mebibyte / (rings_per_cpu * cpus)), mebibyte / 8, mebibyte);
}

LosslessRings LosslessRings::of(std::span<const PlannedEvent> events, std::uint32_t stack_window) {
    const std::size_t cpus = online_cpus().size();
    const auto within = [](std::size_t wanted, std::size_t for_all, std::size_t rings) {
        return std::max(std::min(wanted, std::bit_floor(for_all / rings)), mebibyte);
    };
    const std::size_t for_400_ms = std::bit_ceil(bytes_per_second(events, stack_window) * 2 / 5);
    return {within(std::clamp(for_400_ms, 4 * mebibyte, 64 * mebibyte), 512 * mebibyte, cpus * events.size()),
            within(4 * mebibyte, 128 * mebibyte, cpus)};
}

RingCapacity RingCapacity::of(std::span<const PlannedEvent> events, std::uint32_t stack_window,
                              std::size_t ring_size) {
    return {ring_size * events.size() * online_cpus().size(),
            ring_size * second / bytes_per_second(events, stack_window)};
}

}  // namespace op
