#include "libop/events/event_plan.h"

#include "libop/base/error.h"
#include "libop/base/text.h"

#include <fmt/core.h>

#include <algorithm>

namespace op {
namespace {

/// A timer interrupt costs far more than a counter's, most of all in the VMs that lack a PMU.
constexpr Nanoseconds least_substitute_period = 100 * microsecond;

void check_spec(const EventSpec& spec, const EventType& type, const CounterAbilities& machine) {
    if (spec.unit_mask != 0 && spec.unit_mask != type.implied_mask) {
        throw Error(fmt::format("the event {} has no unit mask {:#x}", spec.name, spec.unit_mask),
                    "Leave the mask out, or give 0.");
    }
    if (spec.count != 0 && spec.count < type.least_count) {
        throw Error(
            fmt::format("a count of {} is too low for {}", spec.count, spec.name),
            fmt::format("Give {} or more, or leave the count out and use --frequency.", type.least_count));
    }
    if (type.needs_pmu() && !type.measures_time() && machine.cycles_per_second == 0) {
        throw Error(
            fmt::format("the event {} needs hardware counters, and this machine has no PMU", spec.name),
            "Use cpu-clock, page-faults or context-switches. In a VM, the hypervisor can pass the PMU "
            "through.");
    }
}

/// The same request in terms of the CPU clock.
EventSpec as_clock(EventSpec spec, const CounterAbilities& machine, std::vector<std::string>& notices) {
    constexpr std::uint64_t assumed_khz = 2'500'000;
    std::string rate;
    if (spec.count != 0) {
        const std::uint64_t khz = machine.cpu_khz != 0 ? machine.cpu_khz : assumed_khz;
        spec.count = std::max(
            {spec.count * millisecond / khz, least_substitute_period, 2 * second / machine.max_sample_rate});
        rate = fmt::format(", every {} ns", spec.count);
    }
    notices.push_back(
        fmt::format("this machine has no PMU, so the CPU clock stands in for {}{}", spec.name, rate));
    spec.name = "cpu-clock";
    spec.unit_mask = 0;
    return spec;
}

std::uint64_t count_for(const EventType& type, std::uint32_t frequency, const CounterAbilities& machine) {
    if (frequency > machine.max_sample_rate) {
        throw Error(fmt::format("cannot sample at {} Hz: kernel.perf_event_max_sample_rate is {}", frequency,
                                machine.max_sample_rate),
                    "Choose a lower --frequency, or raise that setting with sysctl.");
    }
    if (!type.measures_time()) {
        return 0;
    }
    return std::max(type.least_count, (type.needs_pmu() ? machine.cycles_per_second : second) / frequency);
}

}  // namespace

EventPlan plan_events(std::vector<EventSpec> specs, std::uint32_t frequency,
                      const CounterAbilities& machine) {
    if (specs.empty()) {
        specs.push_back({std::string(default_event_name)});
    }
    if (specs.size() > max_events) {
        throw Error(fmt::format("{} events were given", specs.size()),
                    fmt::format("Give at most {}.", max_events));
    }
    const bool has_pmu = machine.cycles_per_second != 0;
    EventPlan plan;
    for (EventSpec& spec : specs) {
        if (to_lower(spec.name) == default_event_name) {
            spec.name = has_pmu ? "cycles" : "cpu-clock";
        }
        const EventType* type = &find_event_type(spec.name);
        check_spec(spec, *type, machine);
        if (type->needs_pmu() && !has_pmu) {
            spec = as_clock(spec, machine, plan.notices);
            type = &find_event_type(spec.name);
        }
        if (std::ranges::find(plan.events, type, &PlannedEvent::type) != plan.events.end()) {
            throw Error(fmt::format("the event {} would be sampled twice", type->name),
                        "Give each event once.");
        }
        // An alias stays as typed, because scripts look for it in reports.
        const std::string name = to_lower(spec.name) == type->name ? std::string(type->name) : spec.name;
        plan.events.push_back({
            .type = type,
            .info = {name, std::string(type->description), std::string(type->unit),
                     spec.count != 0 ? spec.count : count_for(*type, frequency, machine), spec.unit_mask,
                     spec.kernel, spec.user},
            .frequency = spec.count != 0 ? 0 : frequency,
        });
    }
    return plan;
}

}  // namespace op
