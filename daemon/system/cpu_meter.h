// The CPU time that the kernel has charged to what is being profiled, to hold the samples against.
#pragma once

#include "daemon/records/target.h"
#include "libop/base/unique_fd.h"
#include "libop/format/window.h"

#include <span>

namespace op {

/// The running total of the machine or a cgroup. For a family, see FamilyMeter.
[[nodiscard]] std::optional<CpuTime> read_cpu_time(const Target& target);

/// Counts the CPU time of some threads and all that they start, where neither BPF nor the module does.
class TaskClocks {
public:
    TaskClocks() = default;
    /// Each takes a descriptor, so those past the first few hundred are left out.
    explicit TaskClocks(std::span<const std::uint32_t> tids);

    [[nodiscard]] Nanoseconds total() const;

private:
    std::vector<UniqueFd> counters_;
};

[[nodiscard]] std::optional<CpuTime> parse_machine_cpu_time(std::string_view proc_stat, Nanoseconds tick);
[[nodiscard]] std::optional<CpuTime> parse_cgroup_cpu_time(std::string_view cpu_stat);

}  // namespace op
