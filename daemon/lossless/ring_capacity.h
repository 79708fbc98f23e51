// Ring sizes for --on-overflow=block, and how long the rings can be left unread.
#pragma once

#include "daemon/records/capture_options.h"
#include "daemon/system/online_cpus.h"

#include <span>

namespace op {

/// For samples without stacks, or for changes, where each CPU has so many such rings.
[[nodiscard]] std::size_t plain_ring_size(std::size_t rings_per_cpu, std::size_t cpus = online_cpus().size());

/// Bytes for each CPU. Larger than usual, to last until a stall is noticed and the tasks are frozen.
struct LosslessRings {
    std::size_t samples = 0;
    std::size_t changes = 0;

    [[nodiscard]] static LosslessRings of(std::span<const PlannedEvent> events, std::uint32_t stack_window);
};

struct RingCapacity {
    std::size_t total_size = 0;    ///< Of the sample rings of all events and CPUs.
    Nanoseconds time_to_fill = 0;  ///< For one ring, at the highest likely sample rate.

    [[nodiscard]] static RingCapacity of(std::span<const PlannedEvent> events, std::uint32_t stack_window,
                                         std::size_t ring_size);
};

}  // namespace op
