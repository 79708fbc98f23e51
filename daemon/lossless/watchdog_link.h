// The recorder's end of its watchdog: the process that freezes and thaws a cgroup for it.
//
// A recorder that is stopped cannot freeze anything, and one that is killed cannot thaw. So it only says
// until when the tasks may run, and moves that time on for as long as it keeps up.
#pragma once

#include "daemon/lossless/cgroup_freezer.h"
#include "daemon/lossless/watchdog_board.h"
#include "daemon/records/target.h"
#include "daemon/system/mapped_memory.h"

#include <thread>

namespace op {

/// Throws, with the cure, unless tasks of that scope can be paused.
void require_pausable(Scope scope);

class WatchdogLink {
public:
    /// Starts a watchdog, and another whenever it dies. Throws if the target cannot be paused.
    explicit WatchdogLink(const Target& target);
    /// Ends the watchdog, and leaves the tasks thawed.
    ~WatchdogLink();
    WatchdogLink(const WatchdogLink&) = delete;
    WatchdogLink& operator=(const WatchdogLink&) = delete;

    /// On the monotonic clock. It never blocks.
    void pause_at(Nanoseconds time);
    /// Until the next pause_at(). Returns once the tasks are thawed.
    void release();

    [[nodiscard]] Nanoseconds time_paused() const { return board_->paused.total(monotonic_now()); }
    [[nodiscard]] std::uint64_t pauses() const { return board_->pauses; }

private:
    /// Its pid, or -1 with errno set.
    [[nodiscard]] int spawn() const;
    void await_first(int pid);
    void supervise(int pid);

    CgroupFreezer freezer_;
    UniqueFd cgroup_;
    UniqueFd board_file_;
    MappedMemory board_memory_;
    WatchdogBoard* board_ = nullptr;
    UniqueFd channel_;
    UniqueFd far_end_;
    std::jthread supervisor_;
};

}  // namespace op
