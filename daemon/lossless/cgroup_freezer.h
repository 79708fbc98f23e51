// A cgroup's freezer, used so that only what opkin froze is ever thawed.
//
// The kernel keeps one bit, and not who set it. So an extended attribute on cgroup.freeze marks a freeze
// as ours, and outlives any process. A lock on the same file shows that its recorder is still alive.
#pragma once

#include "libop/base/unique_fd.h"

#include <string>

namespace op {

class CgroupFreezer {
public:
    /// Empty on failure, with errno set.
    explicit CgroupFreezer(int cgroup_fd);
    explicit operator bool() const { return static_cast<bool>(file_); }

    /// Locks the freezer while this object lives. Throws if another recorder has it, or it cannot be marked.
    void claim(const std::string& cgroup_name);
    /// Whether another object, in any process, holds the lock.
    [[nodiscard]] bool is_claimed() const;

    /// Returns whether the freeze is ours: it is not if someone else got there first.
    bool freeze();
    /// Thaws only a freeze that is ours, and returns whether it did.
    bool thaw();

    /// From now on, a freeze that someone else asks for during ours becomes theirs. Returns a descriptor
    /// that is readable when freeze() should be called again, or -1 if inotify is unavailable.
    int watch_for_others();

    /// Whether the freeze is marked as ours, without the cost of opening the cgroup.
    [[nodiscard]] static bool is_marked(const std::string& cgroup_directory);

private:
    [[nodiscard]] bool is_frozen() const;
    [[nodiscard]] bool is_ours();
    bool set_frozen(bool on);
    bool drain_write_events();

    UniqueFd file_;
    UniqueFd writes_;
};

}  // namespace op
