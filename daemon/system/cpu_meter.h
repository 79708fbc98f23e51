// The CPU time that the kernel has charged to what is being profiled, which the samples are checked against.
#pragma once

#include "daemon/records/target.h"
#include "libop/format/window.h"

namespace op {

/// The running total of the machine or a cgroup. For a family, see FamilyMeter.
[[nodiscard]] std::optional<CpuTime> read_cpu_time(const Target& target);

[[nodiscard]] std::optional<CpuTime> parse_machine_cpu_time(std::string_view proc_stat, Nanoseconds tick);
[[nodiscard]] std::optional<CpuTime> parse_cgroup_cpu_time(std::string_view cpu_stat);

}  // namespace op
