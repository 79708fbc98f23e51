// A cgroup for one command, beneath the caller's, so that --on-overflow=block can freeze it.
#pragma once

#include "daemon/system/cgroup_tree.h"

#include <vector>

namespace op {

/// The folders of a cgroup and of all below it.
[[nodiscard]] std::vector<std::string> cgroups_deepest_first(const std::string& folder);

class CommandCgroup {
public:
    /// Throws, with the reason as a clause.
    CommandCgroup();
    /// Moves any task that is left back to the caller's cgroup, and removes this one.
    ~CommandCgroup();
    CommandCgroup(const CommandCgroup&) = delete;
    CommandCgroup& operator=(const CommandCgroup&) = delete;

    [[nodiscard]] const OpenCgroup& cgroup() const { return cgroup_; }

    /// For the child that is to be the command: moves the calling process in. Returns 0 or an errno.
    [[nodiscard]] int enter() const;

    /// If `folder` was made by an operf that has been killed, does what that one could not. Returns false if
    /// it is an operf's and still in use.
    static bool remove_if_abandoned(const std::string& folder);

private:
    std::string mount_point_;
    std::string parent_folder_;
    std::string folder_;
    OpenCgroup cgroup_;
};

}  // namespace op
