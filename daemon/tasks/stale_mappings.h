// Forgets mappings that a long-lived process has given up.
//
// The kernel does not report munmap, so one that keeps mapping code at new addresses would have the
// recorder hold ever more mappings and files. So now and then, at a new mapping, /proc is asked which are
// left. It shows the present, so the others are dropped only once the stream has got that far.
#pragma once

#include "daemon/system/proc_scan.h"
#include "daemon/tasks/live_task.h"

#include <deque>

namespace op {

class StaleMappings {
public:
    /// `present` was read while the stream stood at `now`.
    void review(const std::shared_ptr<LiveProcess>& process, const ProcessSnapshot& present, Nanoseconds now);

    /// Every sample from before `now` has been counted.
    void drop_due(Nanoseconds now);

private:
    struct Review {
        std::weak_ptr<LiveProcess> process;
        std::weak_ptr<AddressSpace> space;
        Nanoseconds covers_until = 0;  ///< It says nothing of later mappings.
        Nanoseconds due = 0;
        MappingSet present;
    };

    std::deque<Review> reviews_;
};

}  // namespace op
