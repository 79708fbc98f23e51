// What the running kernel and CPU can do.
#pragma once

#include "libop/base/unique_fd.h"
#include "libop/events/event_plan.h"

#include <linux/perf_event.h>

#include <optional>
#include <string>

namespace op {

/// Empty on failure, with errno set.
[[nodiscard]] UniqueFd open_perf_event(perf_event_attr attributes, int pid, int cpu, unsigned long flags = 0);

/// A counter that cannot be read counts as 0.
[[nodiscard]] std::uint64_t sum_of_counts(const std::vector<UniqueFd>& counters);

void select_event(perf_event_attr& attributes, const PerfCode& code);

// Whether the kernel allows this process to do each of these. If not, errno says why.
[[nodiscard]] bool may_count_user_space();
[[nodiscard]] bool may_sample_kernel();
[[nodiscard]] bool may_sample_cpus();
[[nodiscard]] bool may_sample_cgroup(int cgroup_fd);

/// Raises it to the hard limit, since each event needs an fd for each task or CPU.
void raise_open_file_limit();

/// The value of /proc/sys/kernel/NAME.
[[nodiscard]] std::optional<std::int64_t> kernel_setting(std::string_view name);

/// Whether this process has a CAP_ constant in its effective set.
[[nodiscard]] bool has_capability(unsigned capability);

struct CpuDescription {
    std::string model = "unknown";
    std::uint64_t khz = 0;
    bool is_amd = false;
};

[[nodiscard]] CpuDescription describe_cpu();

/// Of the fastest CPU. 0 if the kernel does not set their clocks.
[[nodiscard]] std::uint64_t top_cpu_khz(const std::string& policies = "/sys/devices/system/cpu/cpufreq");

/// Whether a counter's overflow is an NMI. On arm64 it errs towards no.
[[nodiscard]] bool pmu_seems_nmi();

[[nodiscard]] bool is_under_hypervisor();

enum class CounterUse : std::uint8_t { sampling, counting };

/// Runs the cycle counter for a moment: some hypervisors offer one that never ticks, or cannot interrupt.
[[nodiscard]] PmuCapabilities probe_counters(CounterUse use = CounterUse::sampling);

}  // namespace op
