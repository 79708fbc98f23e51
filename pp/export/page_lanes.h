// Tasks over time, as the HTML page holds them.
//
// Times are on the page's axis, where the windows of all recordings lie end to end, as the slots do.
#pragma once

#include "pp/profile/profile.h"

namespace op {

/// A wait, or a step of the critical path; or several short ones, if there are too many for a page.
/// What is neither runnable nor blocked is running.
struct LaneStretch {
    TaskId task{};  ///< None if it is not selected, or if there are several.
    Nanoseconds start = 0;
    Nanoseconds end = 0;
    Nanoseconds runnable = 0;
    Nanoseconds blocked = 0;
    TextId note{};  ///< In PageLanes::notes: where it was, and who woke it.
};

/// A task's life within one recording.
struct LaneLife {
    TaskId task{};
    Nanoseconds start = 0;
    Nanoseconds end = 0;
    bool has_states = false;  ///< It was running whenever it had no wait.
};

/// Each task's lives and waits are in order of time.
struct PageLanes {
    std::vector<LaneLife> lives;
    std::vector<LaneStretch> waits;
    std::vector<LaneStretch> path;
    TextTable notes;
};

/// Of the chosen tasks, and naming no others. The query must have asked for spans and time slots, and counted
/// tasks.
[[nodiscard]] PageLanes page_lanes_of(const Profile& profile);

}  // namespace op
