#pragma once

#include <cstdint>
#include <vector>

namespace op {

[[nodiscard]] std::vector<int> online_cpus();

/// Those that are online, and those that could be brought online.
[[nodiscard]] std::vector<int> present_cpus();

/// Changes each time the CPU comes online. Perf events on a CPU do not survive its going offline.
[[nodiscard]] std::uint64_t cpu_incarnation(int cpu);

}  // namespace op
