// A cgroup for one command, beneath the caller's, so that --on-overflow=block can freeze it.
#pragma once

#include "daemon/system/cgroup_tree.h"

namespace op {

class CommandCgroup {
public:
    /// Throws on failure, with a message that fits inside a sentence.
    CommandCgroup();
    /// Moves any task that is left back to the caller's cgroup, and removes this one.
    ~CommandCgroup();
    CommandCgroup(const CommandCgroup&) = delete;
    CommandCgroup& operator=(const CommandCgroup&) = delete;

    [[nodiscard]] const OpenCgroup& cgroup() const { return cgroup_; }

    /// For the child that is to be the command: moves the calling process in. Returns 0 or an errno.
    [[nodiscard]] int enter() const;

    /// Removes the cgroup if it belonged to an operf that was killed. Returns false if a live operf is still
    /// using it.
    static bool remove_if_abandoned(const std::string& directory);

private:
    std::string mount_point_;
    std::string parent_directory_;
    std::string directory_;
    OpenCgroup cgroup_;
};

}  // namespace op
