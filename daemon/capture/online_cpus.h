#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace op {

/// From the kernel's form, such as "0-3,8".
[[nodiscard]] std::vector<int> parse_cpu_list(std::string_view list);

[[nodiscard]] std::vector<int> online_cpus();

/// Changes each time the CPU comes online. Perf events on a CPU do not survive its going offline.
[[nodiscard]] std::uint64_t cpu_incarnation(int cpu);

}  // namespace op
