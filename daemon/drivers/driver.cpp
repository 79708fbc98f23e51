#include "daemon/drivers/driver.h"

#include "daemon/drivers/bpf_tasks.h"
#include "daemon/drivers/module_loader.h"
#include "daemon/drivers/module_sampler.h"
#include "daemon/perf/perf_changes.h"
#include "daemon/perf/perf_sampler.h"
#include "daemon/perf/stack_flow.h"
#include "daemon/system/descriptor_budget.h"
#include "daemon/waits/bpf_waits.h"
#include "daemon/waits/switch_records.h"
#include "libop/base/tool.h"
#include "libop/events/counter_options.h"
#include "libop/events/machine.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/resource.h>

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t max_ring_size = std::size_t{1} << 20U;
const std::size_t min_ring_size = std::max<std::size_t>(16384, static_cast<std::size_t>(getpagesize()));

void restrict_to_user_space(std::vector<PlannedEvent>& events, DriverInfo& info) {
    const std::string why =
        fmt::format("kernel.perf_event_paranoid is {}", kernel_setting("perf_event_paranoid").value_or(2));
    const std::string cure = "Run as root, or change the setting: sysctl kernel.perf_event_paranoid=1";
    bool narrowed = false;
    for (PlannedEvent& event : events) {
        if (!event.info.user || event.type.is_kernel_only()) {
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

struct RingSizes {
    std::size_t samples = 0;
    std::size_t changes = 0;
};

/// Best first. Locked memory is one budget for all rings, so all shrink together.
std::vector<RingSizes> plain_ring_sizes(std::size_t events) {
    std::vector<RingSizes> choices;
    for (std::size_t size = plain_ring_size(events + 1); size >= min_ring_size; size /= 2) {
        choices.push_back({size, size});
    }
    return choices;
}

/// Stacks fill a ring far faster than changes do, so they get most of what can be had.
std::vector<RingSizes> ring_sizes_for_stacks(const StackFlow& flow, std::size_t events) {
    std::vector<RingSizes> choices{{flow.ring_size(events), plain_ring_size(2)}};
    for (std::size_t size = flow.ring_size(events); size >= std::max(flow.min_ring_size(), min_ring_size);
         size /= 2) {
        choices.push_back({size, std::clamp(size / 2, min_ring_size, max_ring_size / 4)});
    }
    return choices;
}

/// With --on-overflow=block, larger rings are tried first.
std::vector<RingSizes> with_lossless_sizes(const CaptureOptions& options,
                                           std::span<const PlannedEvent> events,
                                           std::vector<RingSizes> choices) {
    if (options.is_lossless()) {
        const LosslessRings rings = LosslessRings::of(events, options.stack_window());
        choices.insert(choices.begin(), {rings.samples, rings.changes});
    }
    return choices;
}

/// Makes the size that the user asked for the first choice.
std::vector<RingSizes> with_requested_size(std::size_t size, std::vector<RingSizes> choices) {
    if (size == 0) {
        return choices;
    }
    const std::size_t for_changes = choices.front().changes;
    std::erase_if(choices, [size](RingSizes sizes) { return sizes.samples > size; });
    choices.insert(choices.begin(), {std::max(size, min_ring_size), for_changes});
    return choices;
}

void note_if_smaller_than_requested(const CaptureOptions& options, std::size_t ring_size, DriverInfo& info) {
    if (options.samples_in_ring(ring_size) < options.ring_samples) {
        info.notices.push_back(
            fmt::format("--cpu-buffer-size is cut to {} samples: {}", options.samples_in_ring(ring_size),
                        ring_size < options.ring_size() ? "the kernel would lock no more memory"
                                                        : "a ring has 16 MiB at most"));
    }
}

template <class Open>
std::unique_ptr<PerfChanges> with_largest_rings(std::span<const RingSizes> choices, Open open) {
    for (;; choices = choices.subspan(1)) {
        try {
            return open(choices.front());
        } catch (const RingRefused&) {
            if (choices.size() == 1) {
                throw;
            }
        }
    }
}

void note_small_stack_rings(const StackFlow& flow, std::size_t ring_size, DriverInfo& info) {
    if (flow.time_to_fill(ring_size) < 10 * millisecond) {
        info.notices.push_back(
            fmt::format("locked memory allows a ring of only {} stacks for each CPU, so samples may be lost; "
                        "raise 'ulimit -l', or lower --stack-size or --frequency",
                        ring_size / flow.window));
    }
}

void note_small_plain_rings(std::size_t ring_size, DriverInfo& info) {
    if (ring_size < max_ring_size / 4) {
        info.notices.push_back(
            fmt::format("locked memory allows a ring of only {} KiB for each CPU, so samples may be lost; "
                        "raise 'ulimit -l'",
                        ring_size >> 10U));
    }
}

void raise_locked_memory_limit() {
    // Root may lift it, and before Linux 5.11 must, for BPF's maps.
    constexpr rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
    if (rlimit locked{}; (!has_capability(CAP_IPC_LOCK) || setrlimit(RLIMIT_MEMLOCK, &unlimited) != 0) &&
                         getrlimit(RLIMIT_MEMLOCK, &locked) == 0) {
        locked.rlim_cur = locked.rlim_max;
        setrlimit(RLIMIT_MEMLOCK, &locked);
    }
}

void describe_sources(const std::vector<PlannedEvent>& events, bool clock_by_hpet, bool pmu_is_nmi,
                      DriverInfo& info) {
    info.nmi = true;
    bool any_by_pmu = false;
    bool any_by_clock = false;
    for (const PlannedEvent& event : events) {
        info.events.push_back(event.info);
        any_by_pmu |= event.type.needs_pmu();
        any_by_clock |= event.is_clock();
        // Other software events are sampled exactly where they happen, so they need no NMI.
        info.nmi &= !event.is_clock() || clock_by_hpet;
    }
    info.nmi &= any_by_pmu ? pmu_is_nmi : any_by_clock;
    if (any_by_clock) {
        info.sample_source = clock_by_hpet ? "hpet" : "timer";
    } else {
        info.sample_source = any_by_pmu ? "pmu" : "software";
    }
}

Driver open_module_driver(const CaptureOptions& options, const EventPlan& plan, const Target& target,
                          const Waker& waker) {
    if (target.per_task()) {
        throw Error("the module needs root, or CAP_PERFMON", "Run as root, or use --driver=perf.");
    }
    std::ranges::for_each(plan.events, check_module_can_sample);
    load_module();
    Driver driver{{.name = "module", .task_source = "module", .notices = plan.notices}};
    // Mappings still come from perf, since no tracepoint reports them.
    auto changes = with_largest_rings(
        with_lossless_sizes(options, plan.events, plain_ring_sizes(1)),
        [&](RingSizes sizes) { return std::make_unique<PerfChanges>(target, sizes.changes, waker); });
    changes->ignore_new_tasks();
    driver.change_sources.push_back(std::move(changes));
    auto sampler = std::make_unique<ModuleSampler>(options, plan.events, target, waker);
    describe_sources(plan.events, sampler->uses_hpet(), sampler->pmu_is_nmi(), driver.info);
    if (const std::string_view why = why_hpet_is_unfit(plan.events); sampler->uses_hpet() && !why.empty()) {
        driver.info.notices.push_back(
            fmt::format("samples may be missed, as {}; use --nmi-source=auto", why));
    }
    note_if_smaller_than_requested(options, sampler->ring_size(), driver.info);
    if (!sampler->why_not_hpet().empty()) {
        driver.info.notices.push_back("sampling by a timer, which is not an NMI: " + sampler->why_not_hpet());
    }
    driver.capacity = RingCapacity::of(plan.events, options.stack_window(), sampler->ring_size());
    driver.family = target.is_family() ? sampler.get() : nullptr;
    if (sampler->has_more_stack()) {
        driver.pythons.push_back(sampler.get());
    }
    driver.sampler = std::move(sampler);
    require_spare_descriptors();
    return driver;
}

struct PerfEvents {
    std::unique_ptr<PerfSampler> sampler;
    std::unique_ptr<PerfChanges> changes;
};

/// A thread that starts meanwhile may inherit some of the events, all, or none. Opening more for it could
/// count it twice, so in that case all events are closed and opened again.
PerfEvents open_perf_events(Driver& driver, const std::vector<PlannedEvent>& events,
                            const CaptureOptions& options, const Target& target, const Waker& waker) {
    const std::uint32_t stack_window = options.stack_window();
    const StackFlow flow = StackFlow::of(events, stack_window);
    const std::vector<RingSizes> choices = with_requested_size(
        options.ring_size(),
        with_lossless_sizes(options, events,
                            stack_window == 0 ? plain_ring_sizes(events.size())
                                              : ring_sizes_for_stacks(flow, events.size())));
    // A listing may read all of /proc, so the one that checks a try also begins the next.
    const auto list_tids = [&target] {
        std::vector<std::uint32_t> listed =
            target.per_task() ? target.list_tasks() : std::vector<std::uint32_t>{};
        std::ranges::sort(listed);
        return listed;
    };
    std::vector<std::uint32_t> tids = list_tids();
    for (int tries_left = 20;; --tries_left) {
        Target fixed = target;
        if (target.per_task()) {
            fixed.list_tasks = [tids] { return tids; };
        }
        std::size_t ring_size = 0;
        std::unique_ptr<PerfSampler> sampler;
        std::unique_ptr<PerfChanges> changes = with_largest_rings(choices, [&](RingSizes sizes) {
            ring_size = sizes.samples;
            sampler.reset();
            sampler = std::make_unique<PerfSampler>(events, stack_window, fixed, sizes.samples, waker);
            return std::make_unique<PerfChanges>(fixed, sizes.changes, waker);
        });
        const std::vector<std::uint32_t> opened = std::exchange(tids, list_tids());
        const bool has_all = std::ranges::includes(opened, tids);
        if (!has_all && tries_left > 0) {
            continue;
        }
        if (!has_all) {
            driver.info.warnings.push_back({"threads-missed",
                                            "threads were starting all the while operf attached, and a few "
                                            "of those may not be sampled"});
        }
        if (stack_window != 0 && ring_size < choices.front().samples) {
            note_small_stack_rings(flow, ring_size, driver.info);
        } else if (options.ring_samples == 0 && ring_size < choices.front().samples) {
            note_small_plain_rings(ring_size, driver.info);
        }
        note_if_smaller_than_requested(options, ring_size, driver.info);
        driver.capacity = RingCapacity::of(events, stack_window, ring_size);
        return {std::move(sampler), std::move(changes)};
    }
}

/// Empty, with a warning, if BPF cannot be used.
LoadedBpf try_bpf(const CaptureOptions& options, const Target& target, const Waker& waker, DriverInfo& info) {
    std::string why = "it needs root";
    try {
        if (!target.per_task()) {
            LoadedBpf bpf = load_bpf(target, options, waker);
            require_spare_descriptors();
            return bpf;
        }
    } catch (const Error& error) {
        why = error.what();
    }
    info.warnings.push_back({"no-bpf", fmt::format("without BPF ({}), vfork cannot be told from fork", why)});
    return {};
}

Driver open_perf_driver(const CaptureOptions& options, EventPlan plan, const Target& target,
                        const Waker& waker) {
    Driver driver{{.name = "perf", .task_source = "perf", .notices = plan.notices}};
    DriverInfo& info = driver.info;
    if (target.per_task() && !may_sample_kernel()) {
        restrict_to_user_space(plan.events, info);
    }
    describe_sources(plan.events, false, pmu_seems_nmi(), info);
    PerfEvents events = open_perf_events(driver, plan.events, options, target, waker);
    require_spare_descriptors();
    if (LoadedBpf bpf = try_bpf(options, target, waker, info); bpf.tasks) {
        events.sampler->set_filter(bpf.sample_filter, bpf.unwanted_map);
        if (bpf.part_output >= 0) {
            try {
                events.sampler->add_sample_parts(bpf.part_output, waker);
                if (bpf.pythons != nullptr) {
                    driver.pythons.push_back(bpf.pythons);
                }
            } catch (const Error& error) {
                info.notices.push_back(fmt::format(
                    "Python functions have no names, and more stacks may be truncated: {}", error.what()));
            }
        }
        events.changes->ignore_new_tasks();
        driver.family = bpf.family;
        driver.change_sources.push_back(std::move(bpf.tasks));
        info.task_source = "bpf";
    }
    driver.sampler = std::move(events.sampler);
    driver.change_sources.push_back(std::move(events.changes));
    return driver;
}

Driver open_sampling(const CaptureOptions& options, EventPlan plan, const Target& target,
                     const Waker& waker) {
    if (options.needs_module()) {
        return open_module_driver(options, plan, target, waker);
    }
    // Profiling one command is no reason to load a module and leave it behind.
    if (options.driver == DriverChoice::automatic && !target.per_task() &&
        (!target.is_family() || is_module_loaded())) {
        try {
            return open_module_driver(options, plan, target, waker);
        } catch (const Error& error) {
            plan.notices.push_back(fmt::format("using the perf driver: {}", error.what()));
        }
    }
    return open_perf_driver(options, std::move(plan), target, waker);
}

struct OpenWaits {
    std::unique_ptr<WaitSource> source;
    std::string why_no_bpf;
};

OpenWaits open_waits(const CaptureOptions& options, const Target& target, const Waker& waker) {
    std::string why = "it needs root";
    try {
        if (!target.per_task()) {
            return {open_bpf_waits(target, options, waker)};
        }
    } catch (const Error& error) {
        why = fmt::format("{}; it needs root and Linux 5.18", error.what());
    }
    return {open_switch_records(target, waker), why};
}

void describe_waits(const CaptureOptions& options, const std::string& why_no_bpf, DriverInfo& info) {
    info.wait_source = why_no_bpf.empty() ? "bpf" : "perf";
    if (!why_no_bpf.empty()) {
        info.warnings.push_back(
            {"no-wait-stacks",
             fmt::format(
                 "without BPF ({}), --wall gives only each task's totals, in 'opreport --tree': no "
                 "stacks, reasons or wakers, and the time from a wake until it runs counts as blocked",
                 why_no_bpf)});
        return;
    }
    for (const auto& [state, description] :
         {std::pair(TaskState::blocked, "Time asleep, in nanoseconds"),
          std::pair(TaskState::runnable, "Time waiting for a CPU, in nanoseconds")}) {
        info.events.push_back({.name = std::string(name_of(state)),
                               .description = description,
                               .unit = "ns",
                               .count = options.wait_period(),
                               .kernel = true,
                               .user = true,
                               .is_wait = true});
    }
}

}  // namespace

void DriverInfo::print_notices() const {
    std::ranges::for_each(notices, notice);
    for (const Warning& warning : warnings) {
        notice(warning.message);
    }
}

Driver open_driver(const CaptureOptions& options, const Target& target, const Waker& waker) {
    require_spare_descriptors();  // Otherwise a probe would fail for lack of fds, and blame something else.
    raise_locked_memory_limit();
    EventPlan plan = plan_capture(options, probe_counters());
    const bool is_user_only = target.per_task() && !may_sample_kernel();
    const std::vector<Warning> warnings =
        choose_counter_options(plan, {options.depth() != 0, target.per_task(), is_user_only});
    // First, as the samples' rings take all the locked memory that is left.
    OpenWaits waits = options.wall ? open_waits(options, target, waker) : OpenWaits{};
    Driver driver = open_sampling(options, std::move(plan), target, waker);
    driver.info.warnings.insert(driver.info.warnings.end(), warnings.begin(), warnings.end());
    if (waits.source) {
        describe_waits(options, waits.why_no_bpf, driver.info);
        if (KernelPythons* pythons = waits.source->pythons()) {
            driver.pythons.push_back(pythons);
        }
        driver.waits = std::move(waits.source);
    }
    return driver;
}

}  // namespace op
