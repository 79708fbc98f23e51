#include "daemon/capture/driver.h"

#include "daemon/capture/bpf_tasks.h"
#include "daemon/capture/perf_changes.h"
#include "daemon/capture/perf_sampler.h"
#include "libop/events/machine.h"

#include <fmt/core.h>

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t most_ring_size = std::size_t{1} << 20U;
constexpr std::size_t least_ring_size = std::size_t{16} << 10U;

bool may_sample_kernel() {
    const perf_event_attr probe{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
    return static_cast<bool>(open_perf_event(probe, 0, -1));
}

void keep_to_user_space(std::vector<PlannedEvent>& events, DriverInfo& info) {
    const std::string why =
        fmt::format("kernel.perf_event_paranoid is {}", kernel_setting("perf_event_paranoid").value_or(2));
    const std::string cure = "Run as root, or change the setting: sysctl kernel.perf_event_paranoid=1";
    bool narrowed = false;
    for (PlannedEvent& event : events) {
        if (!event.info.user || event.type->name == "context-switches") {
            throw Error(fmt::format("no permission to sample {} in the kernel: {}", event.info.name, why),
                        cure);
        }
        narrowed |= std::exchange(event.info.kernel, false);
    }
    if (narrowed) {
        info.warnings.push_back(
            {"user-space-only",
             fmt::format("only user space is sampled, as {}; run as root to see the kernel too", why)});
    }
}

/// Locked memory is one budget for all rings, so all shrink together.
std::unique_ptr<PerfChanges> open_rings(Driver& driver, const std::vector<PlannedEvent>& events,
                                        const Target& target, const Waker& waker) {
    for (std::size_t size = most_ring_size;; size /= 2) {
        try {
            driver.sampler.reset();
            driver.sampler = std::make_unique<PerfSampler>(events, target, size, waker);
            return std::make_unique<PerfChanges>(target, size, waker);
        } catch (const RingRefused&) {
            if (size <= least_ring_size) {
                throw;
            }
        }
    }
}

}  // namespace

Driver open_driver(const CaptureOptions& options, const Target& target, const Waker& waker) {
    EventPlan plan = plan_events(options.events, options.frequency, probe_counters());
    Driver driver{{.name = "perf", .task_source = "perf", .notices = plan.notices}};
    DriverInfo& info = driver.info;
    if (target.per_task() && !may_sample_kernel()) {
        keep_to_user_space(plan.events, info);
    }
    for (const PlannedEvent& event : plan.events) {
        info.events.push_back(event.info);
    }
    info.nmi =
        std::ranges::all_of(plan.events, [](const PlannedEvent& event) { return event.type->needs_pmu(); });
    info.sample_source = info.nmi ? "pmu" : "timer";

    std::unique_ptr<PerfChanges> changes = open_rings(driver, plan.events, target, waker);
    try {
        driver.change_sources.push_back(open_bpf_tasks(target, options.command_lines, waker));
        changes->leave_out_new_tasks();
        info.task_source = "bpf";
    } catch (const Error& error) {
        info.warnings.push_back(
            {"no-bpf", fmt::format("without BPF ({}), vfork cannot be told from fork", error.what())});
    }
    driver.change_sources.push_back(std::move(changes));
    return driver;
}

}  // namespace op
