// A cgroup's freezer, used so that only what opkin froze is ever thawed.
//
// The kernel keeps one bit, and not who set it. So an extended attribute on cgroup.freeze marks a freeze
// as ours, and outlives any process. A lock on the same file says that its recorder is still there.
#pragma once

#include "libop/base/unique_fd.h"

#include <string>

namespace op {

class CgroupFreezer {
public:
    /// Empty on failure, with errno set.
    explicit CgroupFreezer(int cgroup_fd);
    explicit operator bool() const { return static_cast<bool>(file_); }

    /// For as long as this object lives. Throws if another recorder has, or no mark can be set.
    void claim(const std::string& cgroup_name);
    /// By another object than this.
    [[nodiscard]] bool is_claimed() const;

    /// Returns whether the freeze is ours: it is not if someone else got there first.
    bool freeze();
    /// Only if the freeze is ours. Returns whether it was.
    bool thaw();

    /// From now on, a freeze that someone else asks for during ours becomes theirs. Returns a descriptor
    /// that is readable when freeze() should be called again, or -1 if the kernel has none to spare.
    int watch_for_others();

    /// Cheaper than opening it.
    [[nodiscard]] static bool is_marked(const std::string& cgroup_folder);

private:
    [[nodiscard]] bool is_frozen() const;
    [[nodiscard]] bool is_ours();
    bool set_frozen(bool on);
    bool take_news_of_writes();

    UniqueFd file_;
    UniqueFd writes_;
};

}  // namespace op
