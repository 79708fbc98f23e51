// The chain of tasks that set a command's elapsed time.
//
// It is found backwards from the end. At a wait that a profiled task ended, the path goes on in that task,
// and at a task's start in its creator. A wait that anything else ended is on the path itself.
#pragma once

#include "pp/waits/wait_names.h"

#include <string>
#include <vector>

namespace op {

struct FunctionTime {
    std::string symbol;
    Nanoseconds time = 0;
};

struct PathStep {
    TaskId task{};
    std::string comm;
    TaskState state = TaskState::running;
    Nanoseconds start = 0;
    Nanoseconds end = 0;
    CauseId cause{};
    /// Costliest first. A running step's time is shared out by its samples, so a brief one may have none.
    std::vector<FunctionTime> functions;
};

struct CriticalPath {
    std::uint32_t recording = 0;
    std::vector<PathStep> steps;  ///< In order of time, with no gap.
};

/// To the end of the last recording's command; or, if there is none or it is not selected, of the selected
/// task that was active last. The query must have asked for spans, and counted tasks. Throws if no task is
/// selected.
[[nodiscard]] CriticalPath find_critical_path(const Profile& profile);

}  // namespace op
