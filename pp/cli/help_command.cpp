#include "libop/base/text.h"
#include "libop/cli/command_line.h"
#include "libop/events/event_catalog.h"
#include "libop/events/machine.h"
#include "libop/events/native_events.h"
#include "pp/cli/commands.h"
#include "pp/output/pager.h"
#include "pp/output/xml_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace op {
namespace {

enum class HelpAction : std::uint8_t { list, xml, cpu_type, default_event, check, unit_mask, extra_mask };

struct HelpRequest {
    HelpAction action = HelpAction::list;
    std::string action_option;
    std::vector<EventSpec> events;
    std::optional<std::string> cpu_type;
    std::optional<std::uint64_t> stack_depth;
    bool ignore_count = false;
    bool no_pager = false;
};

struct HelpMachine {
    PmuCapabilities counters;
    std::string cpu_name;
};

/// OProfile's name for a model, and libpfm4's.
constexpr auto classic_cpu_types = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"i386/athlon", "amd64_k7"},
    {"i386/arch_perfmon", "ix86arch"},
    {"i386/atom", "atom"},
    {"i386/broadwell", "bdw"},
    {"i386/core_2", "core"},
    {"i386/core_i7", "nhm"},
    {"i386/goldmont", "glm"},
    {"i386/haswell", "hsw"},
    {"i386/ivybridge", "ivb"},
    {"i386/knightslanding", "knl"},
    {"i386/nehalem", "nhm"},
    {"i386/sandybridge", "snb"},
    {"i386/silvermont", "slm"},
    {"i386/skylake", "skl"},
    {"i386/westmere", "wsm"},
    {"x86-64/family10", "amd64_fam10h_barcelona"},
    {"x86-64/family11h", "amd64_fam11h_turion"},
    {"x86-64/family12h", "amd64_fam12h_llano"},
    {"x86-64/family14h", "amd64_fam14h_bobcat"},
    {"x86-64/family15h", "amd64_fam15h_interlagos"},
    {"x86-64/hammer", "amd64_k8_revg"},
});

std::vector<std::string> cpu_type_names() {
    std::vector<std::string> names{"timer"};
    for (const auto& [classic, own] : classic_cpu_types) {
        names.emplace_back(classic);
    }
    return names;
}

HelpMachine machine_of_type(const std::string& typed) {
    std::string model = to_lower(trim(typed));
    if (model == "timer") {
        return {{}, "CPU with timer interrupt"};
    }
    const PmuCapabilities plain;
    std::vector<std::string> choices = NativeEvents(plain).known_models();
    if (choices.empty()) {
        throw Error("cannot describe the CPU type " + typed, NativeEvents(plain).unavailable_reason());
    }
    for (const auto& [classic, own] : classic_cpu_types) {
        model = model == classic ? own : model;
    }
    if (std::ranges::count(choices, model) == 0) {
        std::ranges::move(cpu_type_names(), std::inserter(choices, choices.begin()));
        const std::optional<std::string> nearest = nearest_word(model, choices);
        throw Error(
            fmt::format("unknown CPU type '{}'", typed),
            fmt::format("{}The types are: {}.", nearest ? fmt::format("Did you mean {}? ", *nearest) : "",
                        join(choices, ", ")));
    }
    constexpr std::uint64_t nominal_hertz = 2'500'000'000;
    const PmuCapabilities counters{
        .cycles_per_second = nominal_hertz, .is_amd = model.starts_with("amd"), .model = model};
    return {counters, NativeEvents(counters).model_description()};
}

void write_event(XmlWriter& xml, const ListedEvent& event) {
    // The kernel assigns counters, so each event may use any of them.
    const XmlAttributes attributes{{"event_name", event.name},
                                   {"desc", event.description},
                                   {"counter_mask", std::to_string((1U << max_events) - 1)},
                                   {"min_count", std::to_string(event.min_count)}};
    if (event.masks.empty()) {
        xml.empty_element("event", attributes);
        return;
    }
    const auto write_masks = [&] {
        for (const UnitMask& mask : event.masks) {
            XmlAttributes fields{{"mask", std::to_string(mask.value)}, {"desc", mask.description}};
            if (!mask.name.empty()) {
                fields.push_back({"name", mask.name});
            }
            xml.empty_element("unit_mask", fields);
        }
    };
    xml.element("event", attributes, [&] {
        xml.element("unit_masks",
                    {{"default", std::to_string(event.default_mask)},
                     {"category", event.masks.size() == 1 ? "mandatory" : "exclusive"}},
                    write_masks);
    });
}

void write_xml(const HelpMachine& machine, Output& output) {
    XmlWriter xml(output);
    xml.element("help_events", {{"schemaversion", "2.0"}}, [&] {
        xml.empty_element("header",
                          {{"title", machine.cpu_name}, {"doc", "See ophelp(1), and the CPU's own manual."}});
        for (const ListedEvent& event : list_events(machine.counters)) {
            write_event(xml, event);
        }
    });
}

EventPlan plan_with_notices(const std::vector<EventSpec>& specs, const HelpMachine& machine,
                            bool with_stacks = false) {
    EventPlan plan = plan_events(specs, default_frequency, machine.counters, with_stacks);
    std::ranges::for_each(plan.notices, notice);
    return plan;
}

std::string counter_numbers(HelpRequest request, const HelpMachine& machine) {
    for (EventSpec& spec : request.events) {
        spec.count = request.ignore_count ? 0 : spec.count;
    }
    std::vector<std::string> numbers;
    const EventPlan plan = plan_with_notices(request.events, machine, request.stack_depth.value_or(0) != 0);
    while (numbers.size() < plan.events.size()) {
        numbers.push_back(std::to_string(numbers.size()));
    }
    return join(numbers, " ");
}

/// The event's code, its mask, or the bits of its code above the mask.
std::uint64_t number_asked(const HelpRequest& request, const HelpMachine& machine) {
    EventSpec spec = request.events.front();
    spec.count = 0;
    const PlannedEvent event = plan_with_notices({spec}, machine).events.front();
    const PerfCode& code = event.type.codes.front();
    const bool is_generic =
        code.type == PERF_TYPE_HARDWARE || code.type == PERF_TYPE_HW_CACHE || !event.type.needs_pmu();
    if (request.action == HelpAction::unit_mask) {
        return event.info.unit_mask;
    }
    if (request.action == HelpAction::extra_mask) {
        return is_generic ? 0 : code.config & 0xffff0000U;
    }
    if (!is_generic) {  // AMD has four more bits of the number above the 32nd.
        return (code.config & 0xffU) | ((code.config >> 24U) & 0xf00U);
    }
    const auto own =
        event.type.needs_pmu() ? NativeEvents(machine.counters).number_of(spec.name) : std::nullopt;
    return own.value_or(code.config & UINT32_MAX);
}

void check_request(const HelpRequest& request) {
    const HelpAction action = request.action;
    if (action != HelpAction::check && (request.stack_depth || request.ignore_count)) {
        throw Error(fmt::format("{} is only for checking events",
                                request.ignore_count ? "--ignore-count" : "--callgraph"),
                    "Add --check-events, or leave it out.");
    }
    const bool needs_event =
        action == HelpAction::check || action == HelpAction::unit_mask || action == HelpAction::extra_mask;
    if (needs_event && request.events.empty()) {
        throw Error(request.action_option + " needs an event",
                    fmt::format("Give one, as in 'ophelp {} cpu-clock:250000'.", request.action_option));
    }
    if (!needs_event && action != HelpAction::list && !request.events.empty()) {
        throw Error(request.action_option + " takes no event", "Leave one of them out.");
    }
    if (action != HelpAction::check && request.events.size() > 1) {
        throw Error("several events were given", "Ask about one at a time, or use --check-events.");
    }
}

std::optional<HelpRequest> parse_request(const Arguments& arguments) {
    HelpRequest request;
    const auto action = [&request](HelpAction chosen, const std::string& name, char letter,
                                   std::string value_name, std::string help) {
        const auto apply = [&request, chosen, option = "--" + name](const std::string& events) {
            if (!request.action_option.empty() && request.action != chosen) {
                throw Error(fmt::format("both {} and {} were given", request.action_option, option),
                            "Give one of them.");
            }
            request.action = chosen;
            request.action_option = option;
            if (!events.empty()) {
                append_event_specs(events, request.events);
            }
        };
        return Option{name, letter, std::move(value_name), std::move(help), apply};
    };
    const Command command{
        .synopsis = "[OPTION...] [EVENT...]",
        .summary = "Lists the events that work on this machine. Given an event, prints its code.",
        .options =
            {
                action(HelpAction::xml, "xml", 'X', "", "list them as XML"),
                {"cpu-type", 'c', "TYPE", "answer for another CPU, such as i386/core_2, skl or timer",
                 [&request](const std::string& type) { request.cpu_type = type; }, cpu_type_names()},
                action(HelpAction::cpu_type, "get-cpu-type", 'r', "", "print the CPU's name"),
                action(HelpAction::default_event, "get-default-event", 'd', "",
                       "print the default event, with all five fields"),
                action(HelpAction::check, "check-events", 'e', "[SPEC,...]",
                       "check that they can be sampled together, and number them"),
                {"callgraph", 0, "N", "with -e: check them for call stacks, unless N is 0",
                 [&request](const std::string& depth) {
                     request.stack_depth = number_argument("--callgraph", depth, 0, UINT16_MAX);
                 }},
                {"ignore-count", 'i', "", "with -e: do not check their counts",
                 set_flag(request.ignore_count)},
                action(HelpAction::unit_mask, "unit-mask", 'u', "[SPEC]", "print an event's unit mask"),
                action(HelpAction::extra_mask, "extra-mask", 'E', "[SPEC]",
                       "print the edge, invert and threshold bits that its mask sets"),
                no_pager_option(request.no_pager),
            },
        .examples = {"ophelp", "ophelp --check-events cpu-clock:250000 page-faults",
                     "ophelp --cpu-type=i386/skylake --unit-mask L2_RQSTS:100000:miss"},
        .manual =
            {{"EVENTS",
              "An event is name[:count[:unitmask[:kernel[:user]]]], in any letter case. The name is a "
              "portable one, OProfile's, the CPU's own, or a raw code such as r00c0. The mask is a number "
              "or a name.\n\n"
              "Without a PMU, the CPU clock stands in for cycles, and other hardware events are refused. On "
              "a hybrid CPU every kind of core is covered, unless one is named, as in cpu_atom/cycles."}},
    };
    const std::optional<Arguments> operands = parse_command_line(command, arguments);
    if (!operands) {
        return std::nullopt;
    }
    for (const std::string& events : *operands) {
        append_event_specs(events, request.events);
    }
    check_request(request);
    return request;
}

}  // namespace

int run_ophelp(const Arguments& arguments) {
    const std::optional<HelpRequest> request = parse_request(arguments);
    if (!request) {
        return 0;
    }
    const HelpMachine machine = request->cpu_type ? machine_of_type(*request->cpu_type)
                                                  : HelpMachine{probe_counters(), describe_cpu().model};
    Output output;
    if (!request->no_pager) {
        output.hold_for_pager();
    }
    if (request->action == HelpAction::xml) {
        write_xml(machine, output);
    } else if (request->action == HelpAction::cpu_type) {
        output.write_line(printable(machine.cpu_name));
    } else if (request->action == HelpAction::default_event) {
        output.write_line(format_event_spec(plan_with_notices({}, machine).events.front().spec()));
    } else if (request->action == HelpAction::check) {
        output.write_line(counter_numbers(*request, machine));
    } else if (request->events.empty()) {
        output.write(event_list_text(machine.counters, machine.cpu_name));
    } else {
        output.write_line(std::to_string(number_asked(*request, machine)));
    }
    output.finish();
    return 0;
}

}  // namespace op
