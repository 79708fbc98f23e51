// How large the rings are where nothing may be lost, and how long they can be left unread.
#pragma once

#include "daemon/records/capture_options.h"

#include <span>

namespace op {

/// Bytes for each CPU. More than usual: they must outlast noticing a stall, and freezing the tasks.
struct LosslessRings {
    std::size_t samples = 0;
    std::size_t changes = 0;

    [[nodiscard]] static LosslessRings of(std::span<const PlannedEvent> events, std::uint32_t stack_window);
};

struct RingRoom {
    std::size_t total_size = 0;    ///< Of the sample rings of all events and CPUs.
    Nanoseconds time_to_fill = 0;  ///< One of them, at the fastest that samples are likely to come.

    [[nodiscard]] static RingRoom of(std::span<const PlannedEvent> events, std::uint32_t stack_window,
                                     std::size_t ring_size);
};

}  // namespace op
