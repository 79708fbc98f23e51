// A cgroup for one command, beneath the caller's, so that per-CPU events can sample just that command.
//
// Per-task events give each new task a full period before its first sample, and so miss short ones.
#pragma once

#include "daemon/capture/cgroup_tree.h"

namespace op {

class CommandCgroup {
public:
    /// Makes it and moves `pid` into it. Throws, with the reason as a clause.
    explicit CommandCgroup(int pid);
    /// Moves any task that is left back to the caller's cgroup, and removes this one.
    ~CommandCgroup();
    CommandCgroup(const CommandCgroup&) = delete;
    CommandCgroup& operator=(const CommandCgroup&) = delete;

    [[nodiscard]] const OpenCgroup& cgroup() const { return cgroup_; }

private:
    std::string parent_folder_;
    std::string folder_;
    OpenCgroup cgroup_;
};

}  // namespace op
