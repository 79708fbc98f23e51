// Sizes the buffers for stacks.
#pragma once

#include "daemon/records/capture_options.h"

#include <span>

namespace op {

/// The peak rate of stack data: every CPU busy, and every sample copying its full `window` of bytes.
struct StackFlow {
    std::uint64_t samples_per_second = 0;  ///< On one CPU.
    std::uint32_t window = 0;
    std::size_t cpus = 1;

    [[nodiscard]] static StackFlow of(std::span<const PlannedEvent> events, std::uint32_t window);

    /// For about 128 ms of records, where each CPU has `rings_per_cpu` rings.
    [[nodiscard]] std::size_t ring_size(std::size_t rings_per_cpu = 1) const;
    /// A smaller ring would be full whenever the reader is woken.
    [[nodiscard]] std::size_t min_ring_size() const;
    [[nodiscard]] Nanoseconds time_to_fill(std::size_t ring_size) const;
    /// The memory budget for a StackStore.
    [[nodiscard]] std::size_t budget() const;
};

}  // namespace op
