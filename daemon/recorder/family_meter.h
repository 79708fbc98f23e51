// The CPU time that the kernel has charged to a family: some processes and their descendants.
//
// The driver's figure is not split into user and system time, and without root it misses setuid programs.
// /proc has the split, and each process's figure includes the children that it has reaped, but it misses the
// last moments of an orphan. So the total is the greater of the two, and it is split as in /proc.
#pragma once

#include "daemon/system/proc_scan.h"
#include "libop/format/window.h"

#include <functional>
#include <map>

namespace op {

class FamilyMeter {
public:
    using StatReader = std::function<std::optional<TaskStat>(std::uint32_t pid)>;

    /// `is_hung` tells a process that did not answer from one that has gone.
    FamilyMeter(StatReader read_stat, std::function<bool(std::uint32_t pid)> is_hung)
        : read_stat_(std::move(read_stat)), is_hung_(std::move(is_hung)) {}

    /// The total since the first call. `pids` are the living processes, and `run_time` is the driver's total.
    CpuTime read(const std::vector<std::uint32_t>& pids, Nanoseconds run_time);

    /// Before the first read(). A zombie among them has spent its time already, but will add it to its
    /// parent's.
    void note_existing(const std::vector<std::uint32_t>& pids) { read_proc(pids); }

    /// For our own child, whose whole time comes from wait4().
    void note_reaped(std::uint32_t pid, CpuTime time);

private:
    struct Process {
        std::uint32_t parent_pid = 0;
        std::uint64_t start_ticks = 0;
        CpuTime time;
        bool reaped_by_us = false;
    };
    using Processes = std::map<std::uint32_t, Process>;

    /// All that is known to have been spent, by the living and the dead.
    CpuTime read_proc(const std::vector<std::uint32_t>& pids);
    [[nodiscard]] bool has_living_ancestor(const Process& departed, const Processes& remaining) const;

    StatReader read_stat_;
    std::function<bool(std::uint32_t pid)> is_hung_;
    Processes processes_;
    CpuTime orphans_;  ///< As last seen, of those that were reaped outside the family.
    std::optional<CpuTime> first_in_proc_;
    Nanoseconds first_run_time_ = 0;
    CpuTime charged_;
};

}  // namespace op
