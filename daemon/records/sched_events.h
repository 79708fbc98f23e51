// What the scheduler did to a task, for --wall. Each travels with a Sample, which has its task and time.
#pragma once

#include "libop/format/waits.h"

#include <array>
#include <cstdint>
#include <variant>

namespace op {

/// The task was blocked from `began` to `woken`, and then runnable until the sample's time.
struct Wait {
    Nanoseconds began = 0;
    Nanoseconds woken = 0;
    /// 0 for a part that was not sampled. Otherwise its length, unless it stands for other short waits too.
    TaskTimes weights;
    WaitReason reason = WaitReason::other;  ///< Of the blocked part.
    bool is_open = false;                   ///< It goes on, and will be reported again from its start.
    bool has_stacks = true;                 ///< Otherwise an earlier report of it had them.
};

/// The sample's task was running when another was woken, though an interrupt may have done that.
struct Wakeup {
    std::uint32_t sleeper_tid = 0;
    Nanoseconds wait_began = 0;
    std::array<char, 16> comm{};
    bool is_followed = false;  ///< Otherwise the sample has no task, and no user stack.
    bool is_exiting = false;
    bool is_kernel_thread = false;
};

struct TimesSoFar {
    Nanoseconds origin = 0;  ///< They count afresh when this changes.
    TaskTimes measured;
    TaskTimes kernels;
    bool is_last = false;
};

using SchedEvent = std::variant<std::monostate, Wait, Wakeup, TimesSoFar>;

}  // namespace op
