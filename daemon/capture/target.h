#pragma once

#include "libop/store/recording.h"

#include <vector>

namespace op {

/// What a driver is to sample. Events are per CPU unless `tids` names tasks for them to follow.
struct Target {
    Scope scope = Scope::machine;
    std::string description;
    int cgroup_fd = -1;       ///< Borrowed. Narrows per-CPU events to a cgroup and those below it.
    std::string cgroup_name;  ///< Its path within the v2 tree.
    std::vector<int> tids;
    std::vector<std::uint32_t> pids;  ///< For a command or processes: those that exist when recording begins.

    [[nodiscard]] bool per_task() const { return !tids.empty(); }
};

}  // namespace op
