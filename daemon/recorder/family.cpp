#include "daemon/recorder/family.h"

#include "libop/events/machine.h"

#include <algorithm>

namespace op {
namespace {

/// Each takes an fd, so threads past the first few hundred are left out.
std::vector<UniqueFd> open_task_clocks(std::span<const std::uint32_t> tids) {
    constexpr std::size_t max_clocks = 256;
    perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
    attributes.inherit = 1;
    std::vector<UniqueFd> clocks;
    for (const std::uint32_t tid : tids.first(std::min(tids.size(), max_clocks))) {
        clocks.push_back(open_perf_event(attributes, static_cast<int>(tid), -1));
    }
    return clocks;
}

}  // namespace

Family::Family(const Target& target, KernelFamily* kernel, WaitSource* waits, Host& host,
               TaskTracker& tracker)
    : kernel_(kernel),
      waits_(waits != nullptr && waits->run_time() ? waits : nullptr),
      tracker_(&tracker),
      meter_([&host](std::uint32_t pid) { return host.read_stat(pid); },
             [&host](std::uint32_t pid) { return host.is_hung(pid); }),
      early_readings_left_(target.scope == Scope::processes ? 20 : 0) {
    std::vector<std::uint32_t> pids = target.pids;
    // A child that is born after a scan, and before its parent is followed, is found by the next scan.
    for (int scans_left = target.scope == Scope::processes ? 4 : 0;; --scans_left) {
        if (kernel != nullptr) {
            std::ranges::for_each(pids, [kernel](std::uint32_t pid) { kernel->follow(pid); });
        }
        if (waits != nullptr) {
            std::ranges::for_each(pids, [waits](std::uint32_t pid) { waits->follow(pid); });
        }
        const std::size_t followed = pids.size();
        if (scans_left != 0) {
            pids = with_descendants(std::move(pids));
        }
        if (pids.size() == followed) {
            break;
        }
    }
    meter_.note_existing(pids);
    if (waits_ == nullptr && kernel != nullptr) {
        kernel->count_run_time();
    } else if (waits_ == nullptr && !target.per_task()) {
        task_clocks_ = open_task_clocks(list_threads(pids));
    }
    tracker.adopt(pids);
}

CpuTime Family::cpu_time(Nanoseconds event_time) {
    read_at_ = record_clock_now();
    std::vector<std::uint32_t> pids;
    std::ranges::transform(tracker_->living_processes(), std::back_inserter(pids), &LiveTask::tid);
    if (waits_ != nullptr) {
        return meter_.read(pids, waits_->run_time().value_or(0));
    }
    // event_time is 0 with per-CPU events, and task_clocks_ is empty otherwise.
    return meter_.read(pids,
                       kernel_ != nullptr ? kernel_->run_time() : event_time + sum_of_counts(task_clocks_));
}

bool Family::needs_early_reading() {
    const bool is_due = early_readings_left_ > 0 && record_clock_now() >= read_at_ + 50 * millisecond;
    early_readings_left_ -= is_due ? 1 : 0;
    return is_due;
}

}  // namespace op
