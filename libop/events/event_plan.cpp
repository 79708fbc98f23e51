#include "libop/events/event_plan.h"

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/events/event_catalog.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

/// A timer interrupt costs far more than a counter overflow, especially in a VM.
constexpr Nanoseconds min_substitute_period = 100 * microsecond;
/// With call stacks, OProfile multiplies a hardware event's minimum count by this.
constexpr std::uint64_t stack_cost_factor = 15;

std::vector<EventSpec> with_defaults(std::vector<EventSpec> specs, std::size_t max_count,
                                     const PmuCapabilities& machine) {
    if (specs.size() > max_count) {
        throw Error(fmt::format("{} events were given", specs.size()),
                    fmt::format("Give at most {}.", max_count));
    }
    if (specs.empty()) {
        specs.push_back({std::string(default_event_name)});
    }
    for (EventSpec& spec : specs) {
        if (to_lower(spec.name) == default_event_name) {
            spec.name = machine.has_pmu() ? "cycles" : "cpu-clock";
        }
    }
    return specs;
}

void check_count(const EventSpec& spec, const EventType& type, bool with_stacks) {
    const bool pays_for_stacks = with_stacks && type.needs_pmu();
    const std::uint64_t minimum = type.min_count * (pays_for_stacks ? stack_cost_factor : 1);
    if (spec.count != 0 && spec.count < minimum) {
        throw Error(fmt::format("a count of {} is too low for {}{}", spec.count, spec.name,
                                pays_for_stacks ? " with call stacks" : ""),
                    fmt::format("Give {} or more, or leave the count out and use --frequency.", minimum));
    }
}

Nanoseconds clock_period_for(std::uint64_t cycles, const PmuCapabilities& machine) {
    constexpr std::uint64_t assumed_khz = 2'500'000;
    const std::uint64_t khz = machine.cpu_khz != 0 ? machine.cpu_khz : assumed_khz;
    return std::max(
        {cycles * millisecond / khz, min_substitute_period, 2 * second / machine.max_sample_rate});
}

PlannedEvent plan_one(const EventSpec& spec, bool with_stacks, const PmuCapabilities& machine,
                      std::vector<std::string>& notices) {
    PlannedEvent event{find_event(spec, machine, notices)};
    check_count(spec, event.type, with_stacks);
    if (event.type.is_kernel_only() && !spec.kernel) {
        throw Error(fmt::format("{} happen only in the kernel, which the event leaves out", spec.name),
                    "Set its kernel field to 1.");
    }
    std::uint64_t count = spec.count;
    if (event.type.needs_pmu() && !machine.has_pmu()) {
        event = {.type = find_event({"cpu-clock"}, machine, notices), .is_substitute = true};
        count = count != 0 ? clock_period_for(count, machine) : 0;
        notices.push_back(fmt::format("this machine has no PMU, so the CPU clock stands in for {}{}",
                                      spec.name, count != 0 ? fmt::format(", every {} ns", count) : ""));
    }
    const EventType& type = event.type;
    event.info = {type.name, type.description, type.unit, count, type.unit_mask, spec.kernel, spec.user};
    return event;
}

PlannedEvent plan_counted(const EventSpec& spec, const PmuCapabilities& machine,
                          std::vector<std::string>& notices) {
    try {
        return plan_one(spec, false, machine, notices);
    } catch (const Error& error) {
        if (spec.unit_mask < min_hardware_count) {
            throw;
        }
        throw Error(error.what(),
                    "An event to be counted takes no count: its second field is the mask.\n" + error.cure());
    }
}

/// The kernel lowers its limit by itself, and for good, whenever interrupts are slow.
std::uint32_t allowed_frequency(std::uint32_t wanted, const PmuCapabilities& machine,
                                std::vector<std::string>& notices) {
    // It applies the limit to each tick, and the period varies.
    const std::uint64_t allowed = std::max<std::uint64_t>(machine.max_sample_rate * 3 / 4, 1);
    if (wanted <= allowed) {
        return wanted;
    }
    notices.push_back(fmt::format(
        "sampling at {} Hz and not {}, as kernel.perf_event_max_sample_rate is {}; raise that with sysctl",
        allowed, wanted, machine.max_sample_rate));
    return static_cast<std::uint32_t>(allowed);
}

std::uint64_t count_for(const EventType& type, std::uint32_t frequency, const PmuCapabilities& machine) {
    if (!type.measures_time()) {
        return 0;
    }
    return std::max(type.min_count, (type.needs_pmu() ? machine.cycles_per_second : second) / frequency);
}

}  // namespace

EventPlan plan_events(std::vector<EventSpec> specs, std::uint32_t frequency, const PmuCapabilities& machine,
                      bool with_stacks) {
    EventPlan plan;
    for (const EventSpec& spec : with_defaults(std::move(specs), max_events, machine)) {
        PlannedEvent event = plan_one(spec, with_stacks, machine, plan.notices);
        for (const PlannedEvent& earlier : plan.events) {
            if (earlier.type.codes == event.type.codes) {
                throw Error(fmt::format("the event {} would be sampled twice", earlier.info.name),
                            "Give each event once.");
            }
        }
        if (event.info.count == 0) {
            frequency = allowed_frequency(frequency, machine, plan.notices);
            event.info.count = count_for(event.type, frequency, machine);
            event.frequency = frequency;
        }
        plan.events.push_back(std::move(event));
    }
    return plan;
}

EventPlan plan_counting(std::vector<EventSpec> specs, const PmuCapabilities& machine) {
    EventPlan plan;
    for (const EventSpec& spec : with_defaults(std::move(specs), max_counted_events, machine)) {
        PlannedEvent& event = plan.events.emplace_back(plan_counted(spec, machine, plan.notices));
        if (event.is_substitute) {
            plan.notices.back() += spec.kernel && spec.user
                                       ? ", in nanoseconds"
                                       : ", in nanoseconds of the kernel and user space together";
            event.info.kernel = event.info.user = true;
        } else if (event.is_clock() && !(spec.kernel && spec.user)) {
            throw Error(fmt::format("{} cannot count the kernel and user space apart", spec.name),
                        "Leave out its kernel and user fields, or sample it with operf.");
        }
    }
    return plan;
}

}  // namespace op
