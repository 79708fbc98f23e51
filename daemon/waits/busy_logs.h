// How many profiled tasks were running at the moment of each sample, for `opreport --latency`.
#pragma once

#include "daemon/records/records.h"
#include "module/bpf/waits.h"

#include <span>

namespace op {

/// Sets each sample's `running_tasks`. `logs` are by CPU, and the kernel may be adding to them.
void count_running_tasks(std::span<const opkin_cpu_log> logs, std::span<Sample> samples);

}  // namespace op
