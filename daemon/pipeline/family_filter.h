// Keeps other processes' records out of the profile of a family: some processes and their descendants.
//
// Perf reports the mappings, execs and renames of the whole machine. They are dropped as they arrive, so that
// no other program's file is opened. The tracker is some milliseconds behind by then, so this remembers the
// births that it has yet to see.
#pragma once

#include "daemon/records/records.h"

#include <functional>
#include <unordered_map>

namespace op {

class FamilyFilter {
public:
    /// `is_tracked` tells whether the tracker has a process, living or just exited.
    explicit FamilyFilter(std::function<bool(std::uint32_t pid)> is_tracked)
        : is_tracked_(std::move(is_tracked)) {}

    /// Leaves the family's changes. Others are held back, as their process's birth may yet come on another
    /// ring. A birth that takes one of the family's pids is left too, for the tracker to forget that pid.
    void filter(std::vector<Change>& changes);

    /// The tracker has applied all up to that time, so what is still held from before it is not the family's.
    void settle(Nanoseconds until);

private:
    struct Birth {
        Nanoseconds time = 0;
        bool in_family = false;
    };

    [[nodiscard]] bool in_family(std::uint32_t pid, Nanoseconds time) const;
    [[nodiscard]] bool admit(const Change& change);

    std::function<bool(std::uint32_t pid)> is_tracked_;
    std::unordered_multimap<std::uint32_t, Birth> births_;
    std::vector<Change> held_;
};

}  // namespace op
