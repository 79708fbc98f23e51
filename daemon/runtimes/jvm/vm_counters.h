// Those of jstat's counters that tell when a JVM may have freed classes or code.
#pragma once

#include "daemon/runtimes/jvm/vm_layout.h"
#include "libop/base/clock.h"

#include <array>
#include <vector>

namespace op {

/// One that is missing reads as 0. All are with -XX:-UsePerfData.
struct VmCounters {
    /// Looks for them again if the JVM has added any. It makes the collector's after its first code has run.
    void update(const ProcessMemory& memory, const VmLayout& vm);

    /// When the last major collection started or ended, on the wall clock. Without one, when the JVM started.
    [[nodiscard]] Nanoseconds last_collected(const ProcessMemory& memory) const;

    VmField unloaded_classes;
    std::array<VmField, 3> major_collections;
    VmField started_at;                     ///< In milliseconds, on the wall clock.
    std::vector<VmField> collection_times;  ///< In nanoseconds since then.
    std::uint64_t searched_end = 0;
};

}  // namespace op
