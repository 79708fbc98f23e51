// The CPU time that the kernel has charged to what is being profiled, to hold the samples against.
#pragma once

#include "daemon/capture/target.h"
#include "libop/store/window.h"

#include <functional>

namespace op {

/// Gives a running total, or nothing while it cannot tell. It is told how long the first event has run.
using CpuMeter = std::function<std::optional<CpuTime>(Nanoseconds running)>;

/// For the machine or a cgroup. Tasks that are followed one by one need a meter from whoever reaps them.
[[nodiscard]] CpuMeter cpu_meter_for(const Target& target);

[[nodiscard]] std::optional<CpuTime> parse_machine_cpu_time(std::string_view proc_stat, Nanoseconds tick);
[[nodiscard]] std::optional<CpuTime> parse_cgroup_cpu_time(std::string_view cpu_stat);

}  // namespace op
