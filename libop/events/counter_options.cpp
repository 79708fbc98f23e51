#include "libop/events/counter_options.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/events/machine.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>

namespace op {
namespace {

bool can_open(const PlannedEvent& event, CounterUsage usage) {
    const std::vector<CoreKind> kinds = read_core_kinds();
    return std::ranges::all_of(event.type.codes, [&](const PerfCode& code) {
        perf_event_attr attributes{.sample_period = 1U << 20U};
        select_event(attributes, code);
        attributes.disabled = 1;
        attributes.exclude_kernel = event.info.kernel && !usage.is_user_only ? 0 : 1;
        attributes.exclude_user = event.info.user ? 0 : 1;
        attributes.exclude_guest = event.excludes_guests ? 1 : 0;
        attributes.precise_ip = event.info.precision & 3U;
        const auto kind = std::ranges::find(kinds, code.kind, &CoreKind::name);
        const int cpu = kind != kinds.end() && !kind->cpus.empty() ? kind->cpus.front() : sched_getcpu();
        return static_cast<bool>(usage.per_task ? open_perf_event(attributes, 0, -1)
                                                : open_perf_event(attributes, -1, cpu));
    });
}

}  // namespace

CounterFacts CounterFacts::read(const std::string& root) {
    const auto text_of = [&](const std::string& path) {
        return std::string(trim(read_file(root + path).value_or("")));
    };
    CounterFacts facts;
    for (const std::string pmu : {"cpu", "cpu_core"}) {
        const std::string offered = text_of("/bus/event_source/devices/" + pmu + "/caps/max_precise");
        facts.max_precision =
            std::max(facts.max_precision, static_cast<std::uint32_t>(parse_number(offered).value_or(0)));
    }
    // The highest level would need a particular counter. AMD's IBS is passed over: see doc/events.md.
    facts.max_precision = std::min(facts.max_precision, 2U);
    for (const std::string module : {"/module/kvm_intel", "/module/kvm_amd"}) {
        facts.has_guests |= parse_number(text_of(module + "/refcnt")).value_or(0) != 0;
        facts.is_mediated |= text_of(module + "/parameters/enable_mediated_pmu") == "Y";
    }
    return facts;
}

std::vector<Warning> choose_counter_options(EventPlan& plan, CounterUsage usage) {
    std::optional<CounterFacts> facts;
    bool misses_guests = false;
    for (PlannedEvent& event : plan.events) {
        if (!event.type.needs_pmu()) {
            continue;
        }
        facts = facts ? facts : CounterFacts::read();
        event.excludes_guests = facts->is_mediated;
        if (!can_open(event, usage)) {  // Some PMUs cannot count in a guest.
            event.excludes_guests = true;
            event.excludes_guests = facts->is_mediated || can_open(event, usage);
        }
        misses_guests |= event.excludes_guests && facts->has_guests;
        // A precise event stops in a guest. And a stack is still that of the later interrupt, so the two
        // could join a function to another's callers.
        event.info.precision = usage.with_stacks || facts->has_guests ? 0 : facts->max_precision;
        while (event.info.precision != 0 && !can_open(event, usage)) {
            --event.info.precision;
        }
        if (event.info.precision != 0) {
            plan.notices.push_back(
                fmt::format("{} is sampled precisely, at the instruction that caused it", event.info.name));
        }
    }
    if (!misses_guests) {
        return {};
    }
    return {{"guests-left-out",
             "hardware events do not count in the virtual machines that run here, as KVM lends them the PMU; "
             "--event=cpu-clock has their time"}};
}

}  // namespace op
