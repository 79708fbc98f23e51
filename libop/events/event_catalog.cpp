#include "libop/events/event_catalog.h"

#include "libop/base/error.h"
#include "libop/base/text.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>

namespace op {
namespace {

constexpr std::uint32_t hardware = PERF_TYPE_HARDWARE;
constexpr std::uint32_t software = PERF_TYPE_SOFTWARE;

constexpr auto types = std::to_array<EventType>({
    {"cycles", "CPU clocks not halted", "cycles", hardware, PERF_COUNT_HW_CPU_CYCLES, 6000, 0,
     "cpu-cycles cpu_clk_unhalted global_power_events cpu_cycles cpu_clk"},
    {"ref-cycles", "Reference clocks not halted", "cycles", hardware, PERF_COUNT_HW_REF_CPU_CYCLES, 6000, 1,
     "unhalted_reference_cycles"},
    {"instructions", "Instructions retired", "events", hardware, PERF_COUNT_HW_INSTRUCTIONS, 6000, 0,
     "inst_retired inst_retired_any_p instr_retired retired_instructions"},
    {"branches", "Branch instructions retired", "events", hardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 500, 0,
     "branch-instructions br_inst_retired retired_branch_instructions branch_retired"},
    {"branch-misses", "Mispredicted branches", "events", hardware, PERF_COUNT_HW_BRANCH_MISSES, 500, 0,
     "br_miss_pred_retired retired_mispredicted_branch_instructions br_mis_pred"},
    {"cache-references", "Last-level cache references", "events", hardware, PERF_COUNT_HW_CACHE_REFERENCES,
     500, 0x4f, "llc_refs"},
    {"cache-misses", "Last-level cache misses", "events", hardware, PERF_COUNT_HW_CACHE_MISSES, 500, 0x41,
     "llc_misses"},
    {"cpu-clock", "CPU time in nanoseconds", "ns", software, PERF_COUNT_SW_CPU_CLOCK, 20000, 0,
     "timer rtc_interrupts"},
    {"page-faults", "Page faults", "events", software, PERF_COUNT_SW_PAGE_FAULTS, 1, 0, "faults"},
    {"context-switches", "Context switches", "events", software, PERF_COUNT_SW_CONTEXT_SWITCHES, 1, 0, "cs"},
});

}  // namespace

bool EventType::needs_pmu() const {
    return perf_type != software;
}

std::span<const EventType> event_types() {
    return types;
}

const EventType& find_event_type(std::string_view name) {
    const std::string wanted = to_lower(name);
    std::vector<std::string> names;
    std::vector<std::string> names_and_aliases;
    for (const EventType& type : types) {
        const std::vector<std::string_view> aliases = split(type.aliases, ' ');
        if (type.name == wanted || std::ranges::find(aliases, wanted) != aliases.end()) {
            return type;
        }
        names.emplace_back(type.name);
        names_and_aliases.emplace_back(type.name);
        names_and_aliases.insert(names_and_aliases.end(), aliases.begin(), aliases.end());
    }
    const std::optional<std::string> nearest = nearest_word(wanted, names_and_aliases);
    throw Error(fmt::format("unknown event '{}'", name),
                fmt::format("{}The events are: {}.",
                            nearest ? fmt::format("Did you mean {}? ", *nearest) : "", join(names, ", ")));
}

}  // namespace op
