// The target of `operf COMMAND` or `--pid`: some processes and all their descendants.
#pragma once

#include "daemon/host/host.h"
#include "daemon/recorder/family_meter.h"
#include "daemon/records/record_source.h"
#include "daemon/tasks/task_tracker.h"
#include "daemon/waits/wait_source.h"
#include "libop/base/unique_fd.h"

namespace op {

class Family {
public:
    /// Finds the descendants that exist already, and has `kernel` and `waits`, unless null, follow them all.
    Family(const Target& target, KernelFamily* kernel, WaitSource* waits, Host& host, TaskTracker& tracker);

    /// Since the first call. `event_time` is how long the first event has run, which per-task events know.
    [[nodiscard]] CpuTime cpu_time(Nanoseconds event_time);

    /// Attached processes may be gone by the end of the first window, and their time with them.
    [[nodiscard]] bool needs_early_reading();

    void note_reaped(std::uint32_t pid, CpuTime time) { meter_.note_reaped(pid, time); }

private:
    KernelFamily* kernel_;
    const WaitSource* waits_;  ///< Null unless it has the run time.
    const TaskTracker* tracker_;
    FamilyMeter meter_;
    /// They count the CPU time of the threads and all that they start, where neither BPF nor the module does.
    std::vector<UniqueFd> task_clocks_;
    Nanoseconds read_at_ = 0;
    int early_readings_left_;
};

}  // namespace op
