// The recorder's share of the CPUs. If it has to queue for one, its rings overflow.
#pragma once

#include "libop/base/clock.h"
#include "libop/base/unique_fd.h"

#include <atomic>
#include <thread>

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
    /// A crowd can come so suddenly that check() gets no turn for a second. If the rings would not last that
    /// long, a real-time thread looks out for one.
    explicit CrowdWatch(bool needs_lookout);
    CrowdWatch(const CrowdWatch&) = delete;
    CrowdWatch& operator=(const CrowdWatch&) = delete;
    ~CrowdWatch();

    /// Call it often, from the thread that must wait least.
    void check();
    /// Before that thread ends, as its id may then be another's.
    void end_checks() { checker_ = 0; }

private:
    [[nodiscard]] bool is_crowded() const;
    void follow_load(Nanoseconds now);
    void start_lookout();
    void look_out(const std::stop_token& stop);

    UniqueFd load_;  ///< Closed if the user has chosen a policy.
    std::uint64_t crowd_ = 0;
    Nanoseconds checked_at_ = 0;
    Nanoseconds crowded_until_ = 0;  ///< 0 while the threads are not real-time.
    std::atomic<pid_t> checker_ = 0;
    std::atomic<bool> was_boosted_ = false;  ///< The lookout has made the checker real-time.
    std::jthread lookout_;
};

}  // namespace op
