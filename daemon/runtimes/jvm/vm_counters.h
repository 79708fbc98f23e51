// Those of jstat's counters that tell when a JVM may have freed classes or code.
#pragma once

#include "daemon/runtimes/jvm/vm_layout.h"
#include "libop/base/clock.h"

#include <array>

namespace op {

/// One that is missing reads as 0. All are with -XX:-UsePerfData.
struct VmCounters {
    /// Looks for them again if the JVM has added any. It makes the collector's after its first code has run.
    void update(const ProcessMemory& memory, const VmLayout& vm);

    /// Whether a major collection is under way, or has ended since that time on the wall clock.
    [[nodiscard]] bool has_collected_since(const ProcessMemory& memory, Nanoseconds time) const;

    struct Collector {
        VmField collections;
        VmField began_at;  ///< These are of its last collection, in nanoseconds since `started_at`.
        VmField ended_at;
    };

    VmField unloaded_classes;
    VmField started_at;  ///< In milliseconds, on the wall clock.
    std::array<Collector, 3> major_collectors;
    std::uint64_t searched_end = 0;
};

}  // namespace op
