#pragma once

#include "libop/format/recording.h"

#include <functional>
#include <vector>

namespace op {

/// Whether it is some processes with all their descendants.
[[nodiscard]] inline bool is_family(Scope scope) {
    return scope == Scope::command || scope == Scope::processes;
}

/// What a driver is to sample. Events are per CPU unless `list_tasks` names tasks for them to follow.
struct Target {
    Scope scope = Scope::machine;
    std::string description;
    int cgroup_fd = -1;       ///< Borrowed. The cgroup to sample or, for a command, only to freeze.
    std::string cgroup_name;  ///< Its path within the v2 tree.
    std::function<std::vector<std::uint32_t>()> list_tasks;
    std::vector<std::uint32_t> pids;  ///< For a command or processes: those that exist when recording begins.

    [[nodiscard]] bool is_family() const { return op::is_family(scope); }
    [[nodiscard]] bool per_task() const { return static_cast<bool>(list_tasks); }
};

}  // namespace op
