// The recorder's share of the CPUs. If it has to queue for one, its rings overflow.
#pragma once

#include "libop/base/clock.h"
#include "libop/base/unique_fd.h"

namespace op {

/// For the calling thread, and those that it starts from now on. It needs root.
void raise_priority();
/// For a thread that has inherited that, and whose work can wait.
void lower_priority();

/// Makes the process's threads real-time while the CPUs are crowded. Among thousands of runnable tasks, no
/// nice value leaves enough time. Otherwise it is better not to be, as a real-time thread preempts the
/// profiled program even if another CPU is idle.
class CrowdWatch {
public:
    CrowdWatch();
    CrowdWatch(const CrowdWatch&) = delete;
    CrowdWatch& operator=(const CrowdWatch&) = delete;
    ~CrowdWatch();

    /// Call it often, from the thread that must wait least.
    void check();

private:
    void follow_load(Nanoseconds now);

    UniqueFd load_;  ///< Closed if the user has chosen a policy.
    std::uint64_t crowd_ = 0;
    Nanoseconds checked_at_ = 0;
    Nanoseconds crowded_until_ = 0;  ///< 0 while the threads are not real-time.
};

}  // namespace op
