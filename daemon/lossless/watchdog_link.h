// The recorder's end of its watchdog: the process that freezes and thaws a cgroup for it.
//
// A recorder that is stopped cannot freeze anything, and one that is killed cannot thaw. So it only sets a
// deadline at which the tasks are paused, and postpones it for as long as it keeps up.
#pragma once

#include "daemon/lossless/cgroup_freezer.h"
#include "daemon/lossless/watchdog_state.h"
#include "daemon/records/target.h"
#include "daemon/system/mapped_memory.h"

#include <thread>

namespace op {

/// Throws unless tasks of that scope can be paused.
void require_pausable(Scope scope);

class WatchdogLink {
public:
    /// Starts a watchdog, and another whenever it dies. Throws if the target cannot be paused.
    explicit WatchdogLink(const Target& target);
    /// Ends the watchdog, and leaves the tasks thawed.
    ~WatchdogLink();
    WatchdogLink(const WatchdogLink&) = delete;
    WatchdogLink& operator=(const WatchdogLink&) = delete;

    /// Sets the deadline, on the monotonic clock. It never blocks.
    void pause_at(Nanoseconds time);
    /// Clears the deadline. Returns once the tasks are thawed.
    void release();

    [[nodiscard]] Nanoseconds time_paused() const { return state_->paused.total(monotonic_now()); }
    [[nodiscard]] std::uint64_t pauses() const { return state_->pauses; }

private:
    /// Returns the watchdog's pid, or -1 with errno set.
    [[nodiscard]] int spawn() const;
    void wait_until_started(int pid);
    void supervise(int pid);

    CgroupFreezer freezer_;
    UniqueFd cgroup_;
    UniqueFd state_file_;
    MappedMemory state_memory_;
    WatchdogState* state_ = nullptr;
    UniqueFd channel_;
    UniqueFd watchdog_end_;
    std::jthread supervisor_;
};

}  // namespace op
