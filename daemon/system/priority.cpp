#include "daemon/system/priority.h"

#include "daemon/system/proc_scan.h"
#include "libop/base/file_io.h"
#include "libop/base/parallel.h"
#include "libop/base/text.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <system_error>

namespace op {
namespace {

/// At this nice value a thread gets as much of a CPU as nine ordinary ones.
constexpr int raised_niceness = -10;
constexpr std::uint64_t crowd_per_cpu = 16;

void set_policy(pid_t tid, int policy, int priority = 0) {
    const sched_param parameters{priority};
    sched_setscheduler(tid, policy, &parameters);
}

/// Leaves alone the threads that have called lower_priority(), and the lookout.
void set_policy_of_threads(int policy, int priority) {
    for (const std::uint32_t tid : list_threads(std::vector{static_cast<std::uint32_t>(getpid())})) {
        if (const int old = sched_getscheduler(static_cast<pid_t>(tid));
            old != SCHED_BATCH && old != SCHED_FIFO) {
            set_policy(static_cast<pid_t>(tid), policy, priority);
        }
    }
}

/// From /proc/loadavg, which reads like "0.20 0.18 0.12 1/80 11206".
std::uint64_t runnable_tasks(std::string_view load) {
    load = load.substr(0, load.find('/'));
    return parse_number(load.substr(load.rfind(' ') + 1)).value_or(0);
}

}  // namespace

void raise_priority() {
    setpriority(PRIO_PROCESS, 0, raised_niceness);
}

void lower_priority() {
    set_policy(0, SCHED_BATCH);
    setpriority(PRIO_PROCESS, 0, std::max(0, getpriority(PRIO_PROCESS, 0)));
}

CrowdWatch::CrowdWatch(bool needs_lookout) {
    if (sched_getscheduler(0) == SCHED_OTHER) {
        crowd_ = crowd_per_cpu * usable_cpus();
        load_ = open_regular_file("/proc/loadavg");
        follow_load(monotonic_now());
        if (needs_lookout) {
            start_lookout();
        }
    }
}

void CrowdWatch::start_lookout() {
    try {
        lookout_ = std::jthread([this](const std::stop_token& stop) { look_out(stop); });
    } catch (const std::system_error&) {
        return;
    }
    if (const sched_param parameters{2};
        pthread_setschedparam(lookout_.native_handle(), SCHED_FIFO, &parameters) != 0) {
        lookout_ = {};
    }
}

void CrowdWatch::look_out(const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex);
    while (!stopped.wait_for(lock, stop, std::chrono::milliseconds(100),
                             [&] { return stop.stop_requested(); })) {
        if (const pid_t checker = checker_; checker != 0 && is_crowded()) {
            set_policy(checker, SCHED_RR, 2);
            was_boosted_ = true;
        }
    }
}

/// It allocates nothing, since a thread that is queueing may hold the heap's lock.
bool CrowdWatch::is_crowded() const {
    std::array<char, 128> text{};
    const ssize_t size = pread(load_.get(), text.data(), text.size(), 0);
    return size > 0 && runnable_tasks({text.data(), static_cast<std::size_t>(size)}) > crowd_;
}

CrowdWatch::~CrowdWatch() {
    if (crowded_until_ != 0) {
        set_policy_of_threads(SCHED_OTHER, 0);
    }
}

void CrowdWatch::follow_load(Nanoseconds now) {
    checked_at_ = now;
    if (was_boosted_.exchange(false) || is_crowded()) {
        if (std::exchange(crowded_until_, now + 2 * second) == 0) {
            set_policy_of_threads(SCHED_RR, 1);
        }
    } else if (crowded_until_ != 0 && now > crowded_until_) {
        crowded_until_ = 0;
        set_policy_of_threads(SCHED_OTHER, 0);
    }
}

void CrowdWatch::check() {
    if (checker_ == 0) {
        checker_ = gettid();
    }
    if (const Nanoseconds now = monotonic_now(); load_ && now >= checked_at_ + 5 * millisecond) {
        follow_load(now);
        if (crowded_until_ != 0) {
            set_policy(0, SCHED_RR, 2);
        }
    }
}

}  // namespace op
