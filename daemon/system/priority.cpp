#include "daemon/system/priority.h"

#include "daemon/system/proc_scan.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>

namespace op {
namespace {

/// At this nice value a thread gets as much of a CPU as nine ordinary ones.
constexpr int raised_niceness = -10;
constexpr std::uint64_t crowd_per_cpu = 16;

void set_policy(pid_t tid, int policy, int priority = 0) {
    const sched_param parameters{priority};
    sched_setscheduler(tid, policy, &parameters);
}

/// Leaves alone the threads that have called lower_priority().
void set_policy_of_threads(int policy, int priority) {
    for (const std::uint32_t tid : list_threads(std::vector{static_cast<std::uint32_t>(getpid())})) {
        if (sched_getscheduler(static_cast<pid_t>(tid)) != SCHED_BATCH) {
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

CrowdWatch::CrowdWatch() {
    if (sched_getscheduler(0) == SCHED_OTHER) {
        cpu_set_t cpus;
        const int count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : CPU_SETSIZE;
        crowd_ = crowd_per_cpu * static_cast<std::uint64_t>(count);
        load_ = open_regular_file("/proc/loadavg");
        follow_load(monotonic_now());
    }
}

CrowdWatch::~CrowdWatch() {
    if (crowded_until_ != 0) {
        set_policy_of_threads(SCHED_OTHER, 0);
    }
}

void CrowdWatch::follow_load(Nanoseconds now) {
    checked_at_ = now;
    if (runnable_tasks(read_at(load_.get(), 0, 128)) > crowd_) {
        if (std::exchange(crowded_until_, now + 2 * second) == 0) {
            set_policy_of_threads(SCHED_RR, 1);
        }
    } else if (crowded_until_ != 0 && now > crowded_until_) {
        crowded_until_ = 0;
        set_policy_of_threads(SCHED_OTHER, 0);
    }
}

void CrowdWatch::check() {
    if (const Nanoseconds now = monotonic_now(); load_ && now >= checked_at_ + 5 * millisecond) {
        follow_load(now);
        if (crowded_until_ != 0) {
            set_policy(0, SCHED_RR, 2);
        }
    }
}

}  // namespace op
