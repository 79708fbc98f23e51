#include "libop/events/event_catalog.h"

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/events/event_names.h"
#include "libop/events/native_events.h"

#include <fmt/format.h>
#include <linux/perf_event.h>

#include <algorithm>

namespace op {
namespace {

const PortableEvent* find_portable(std::string_view name) {
    const std::string wanted = to_lower(name);
    for (const PortableEvent& event : portable_events()) {
        if (!wanted.empty() && (to_lower(event.name) == wanted || event.other_name == wanted)) {
            return &event;
        }
    }
    return nullptr;
}

std::vector<OProfileEventName> find_oprofile_event(std::string_view name) {
    std::vector<OProfileEventName> meanings;
    std::ranges::copy_if(
        oprofile_event_names(), std::back_inserter(meanings),
        [&](const OProfileEventName& event) { return to_lower(event.name) == to_lower(name); });
    return meanings;
}

/// The portable names, then OProfile's. A name comes once for each of its masks.
std::vector<std::string> built_in_names() {
    std::vector<std::string> names;
    const auto add = [&names](const auto& event) { names.emplace_back(event.name); };
    std::ranges::for_each(portable_events(), add);
    std::ranges::for_each(oprofile_event_names(), add);
    return names;
}

/// Parses perf's rNNNN. At least one digit must be 0 to 9, so that a word such as "ref" is not taken for hex.
std::optional<std::uint64_t> parse_raw_code(std::string_view name) {
    const std::string text = to_lower(name);
    if (!text.starts_with('r') || text.find_first_of(decimal_digits) == std::string::npos) {
        return std::nullopt;
    }
    return parse_number(std::string_view(text).substr(text.starts_with("r0x") ? 3 : 1), 16);
}

/// Vendors and perf write NAME.MASK.
EventSpec with_mask_from_name(EventSpec spec) {
    const std::size_t dot = spec.name.find('.');
    if (dot != std::string::npos && dot + 1 < spec.name.size() && !spec.has_mask()) {
        spec.mask_name = spec.name.substr(dot + 1);
        spec.name.resize(dot);
    }
    return spec;
}

Error no_mask(const EventSpec& spec, std::string_view others = {}) {
    return Error(fmt::format("the event {} has no unit mask {} here", spec.name, mask_as_text(spec)),
                 fmt::format("Leave the mask out, or give 0{}.", others));
}

Error no_pmu(const EventSpec& spec) {
    return Error(fmt::format("the event {} needs hardware counters, and this machine has no PMU", spec.name),
                 "Use cpu-clock, page-faults or context-switches. In a VM, the hypervisor can pass the PMU "
                 "through.");
}

Error not_on_this_cpu(const EventSpec& spec) {
    return Error(fmt::format("this CPU cannot count {}{}", spec.name,
                             spec.has_mask() ? " with the unit mask " + mask_as_text(spec) : ""),
                 "'ophelp' lists the events that it can.");
}

class EventFinder {
public:
    explicit EventFinder(const PmuCapabilities& machine) : machine_(machine) {}

    EventType find(EventSpec spec, std::vector<std::string>& notices) {
        const std::string kind = take_kind(spec.name);
        spec = with_mask_from_name(std::move(spec));
        EventType type = find_by_name(spec, notices);
        if (!kind.empty() && !type.needs_pmu()) {
            throw Error(fmt::format("{} is a software event, and belongs to no kind of core", spec.name),
                        fmt::format("Leave out '{}/'.", kind));
        }
        if (type.needs_pmu() && !machine_.has_pmu() && !type.measures_time()) {
            throw no_pmu(spec);
        }
        if (type.needs_pmu() && machine_.has_pmu()) {
            keep_usable_codes(type, spec, kind, notices);
        }
        return type;
    }

    const NativeEvents& native() { return native_ ? *native_ : native_.emplace(machine_); }

private:
    /// Turns perf's KIND/NAME/ in `name` into NAME, and returns KIND.
    std::string take_kind(std::string& name) const {
        const std::size_t slash = name.find('/');
        if (slash == std::string::npos) {
            return {};
        }
        std::string kind = to_lower(name.substr(0, slash));
        name = name.substr(slash + 1, name.size() - slash - (name.ends_with('/') ? 2 : 1));
        std::vector<std::string> kinds;
        std::ranges::transform(machine_.kinds, std::back_inserter(kinds), &CoreKind::name);
        if (std::ranges::count(kinds, kind) == 0) {
            throw Error(fmt::format("this machine has no kind of core named '{}'", kind),
                        kinds.empty() ? "All its cores are alike: give just the event's name."
                                      : fmt::format("Its kinds are: {}.", join(kinds, ", ")));
        }
        return kind;
    }

    void keep_usable_codes(EventType& type, const EventSpec& spec, const std::string& kind,
                           std::vector<std::string>& notices) const {
        std::erase_if(type.codes, [&](const PerfCode& code) {
            return (!kind.empty() && code.kind != kind) || (machine_.knows && !machine_.knows(code));
        });
        if (type.codes.empty()) {
            throw not_on_this_cpu(spec);
        }
        if (type.codes.size() < machine_.kinds.size()) {
            type.unit = "events";  // It misses the other cores, so it no longer measures CPU time.
            std::vector<std::string> kinds;
            std::ranges::transform(type.codes, std::back_inserter(kinds), &PerfCode::kind);
            if (kind.empty()) {
                notices.push_back(fmt::format("{} is counted only on {} cores: the others lack it", spec.name,
                                              join(kinds, " and ")));
            }
        }
    }

    EventType find_by_name(const EventSpec& spec, std::vector<std::string>& notices) {
        if (const PortableEvent* event = find_portable(spec.name)) {
            if (spec.has_mask()) {
                throw no_mask(spec);
            }
            return from_portable(*event);
        }
        if (const std::vector<OProfileEventName> meanings = find_oprofile_event(spec.name);
            !meanings.empty()) {
            return meanings.front().is_exact ? from_exact(spec, meanings, notices)
                                             : from_nearest(spec, meanings.front(), notices);
        }
        if (const std::optional<std::uint64_t> code = parse_raw_code(spec.name)) {
            return from_raw_code(spec, *code, notices);
        }
        if (std::optional<EventType> type = native().find(spec, notices)) {
            return *type;
        }
        throw unknown(spec);
    }

    [[nodiscard]] EventType from_portable(const PortableEvent& event) const {
        return {std::string(event.name), std::string(event.description), std::string(event.unit),
                codes_for_kinds({event.perf_type, event.perf_config}, machine_.kinds), event.min_count};
    }

    EventType from_exact(const EventSpec& spec, const std::vector<OProfileEventName>& meanings,
                         std::vector<std::string>& notices) {
        std::string other_masks;
        for (const OProfileEventName& meaning : meanings) {
            const bool matches =
                spec.mask_name.empty()
                    ? spec.unit_mask == 0 || spec.unit_mask == meaning.mask
                    : std::ranges::count(split(meaning.mask_names, ' '), to_lower(spec.mask_name)) != 0;
            if (matches) {
                EventType type = from_portable(*find_portable(meaning.portable));
                type.unit_mask = meaning.mask;
                if (machine_.is_amd && meaning.name.starts_with("LLC_")) {
                    notices.push_back(fmt::format(
                        "on an AMD CPU, {} counts at the level 2 cache, not the last", spec.name));
                }
                return type;
            }
            other_masks += meaning.mask != 0 ? fmt::format(" or {:#x}", meaning.mask) : "";
        }
        if (std::optional<EventType> own = machine_.has_pmu() ? native().find(spec, notices) : std::nullopt) {
            return *own;
        }
        throw no_mask(spec, other_masks);
    }

    EventType from_nearest(const EventSpec& spec, const OProfileEventName& meaning,
                           std::vector<std::string>& notices) {
        if (!machine_.has_pmu()) {
            throw no_pmu(spec);
        }
        if (std::optional<EventType> own = native().find(spec, notices)) {
            return *own;
        }
        if (spec.has_mask()) {  // The mask is for another CPU, and would mean something else here.
            throw no_mask(spec);
        }
        const auto substitute = [&](EventType type, std::string_view name) {
            notices.push_back(fmt::format("this CPU has no {}, so {} stands in for it", spec.name, name));
            type.unit_mask = 0;
            type.description = fmt::format("{}, counted as {}", type.description, name);
            return type;
        };
        for (const std::string_view equivalent : split(meaning.equivalents, ' ')) {
            try {
                if (auto type = native().find(with_mask_from_name({std::string(equivalent)}), notices)) {
                    return substitute(*type, equivalent);
                }
            } catch (const Error&) {  // This CPU has the event but not the mask.
                continue;
            }
        }
        if (const PortableEvent* event = find_portable(meaning.portable)) {
            return substitute(from_portable(*event), event->name);
        }
        throw not_on_this_cpu(spec);
    }

    EventType from_raw_code(const EventSpec& spec, std::uint64_t code,
                            std::vector<std::string>& notices) const {
        if (!spec.mask_name.empty() || spec.unit_mask > 0xff || (spec.has_mask() && (code & 0xff00U) != 0)) {
            throw Error(
                fmt::format("the unit mask {} does not fit the raw event {}", mask_as_text(spec), spec.name),
                "A mask is bits 8 to 15 of the code. Give it once, as a number up to 0xff.");
        }
        // The kernel would silently ignore the USR and OS bits.
        if (const std::uint64_t modes = (code >> 16U) & 3U; modes == 1 || modes == 2) {
            throw Error(
                fmt::format("the raw event {} chooses user space or the kernel by its bits", spec.name),
                "Clear bits 16 and 17, and use the event's kernel and user fields.");
        }
        code |= spec.unit_mask << 8U;
        if (!machine_.kinds.empty()) {
            notices.push_back(
                fmt::format("a raw code may mean another event on each kind of core; {}/{} is for "
                            "one kind alone",
                            machine_.kinds.front().name, spec.name));
        }
        return {.name = to_lower(spec.name),
                .description = fmt::format("Raw event {:#x}", code),
                .codes = codes_for_kinds({PERF_TYPE_RAW, code}, machine_.kinds),
                .unit_mask = spec.unit_mask};
    }

    Error unknown(const EventSpec& spec) {
        std::vector<std::string> names = built_in_names();
        std::ranges::move(native().names(), std::back_inserter(names));
        const std::optional<std::string> nearest = nearest_word(spec.name, names);
        const std::string why = machine_.has_pmu() ? native().unavailable_reason()
                                                   : "Without a PMU, the CPU's own are not among them.";
        return Error(fmt::format("unknown event '{}'", spec.name),
                     fmt::format("{}'ophelp' lists the events of this machine.{}{}",
                                 nearest ? fmt::format("Did you mean {}? ", *nearest) : "",
                                 why.empty() ? "" : "\n", why));
    }

    const PmuCapabilities& machine_;
    std::optional<NativeEvents> native_;
};

std::optional<EventType> find_if_usable(EventFinder& finder, const EventSpec& spec) {
    try {
        std::vector<std::string> notices;
        return finder.find(spec, notices);
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::vector<UnitMask> oprofile_masks(EventFinder& finder, const std::string& name) {
    std::vector<UnitMask> masks;
    for (const OProfileEventName& meaning : find_oprofile_event(name)) {
        if (const auto type = find_if_usable(finder, {.name = name, .unit_mask = meaning.mask})) {
            masks.push_back({std::string(meaning.mask_names.substr(0, meaning.mask_names.find(' '))),
                             meaning.mask, type->description});
        }
    }
    return masks.size() == 1 && masks.front().value == 0 ? std::vector<UnitMask>{} : masks;
}

}  // namespace

bool EventType::needs_pmu() const {
    return codes.front().type != PERF_TYPE_SOFTWARE;
}

bool EventType::is_kernel_only() const {
    return !needs_pmu() && (codes.front().config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                            codes.front().config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

EventType find_event(const EventSpec& spec, const PmuCapabilities& machine,
                     std::vector<std::string>& notices) {
    EventType type = EventFinder(machine).find(spec, notices);
    // Keep the name as typed, because scripts look for it in reports.
    const std::string typed = to_lower(spec.name);
    const bool has_gained_mask = to_lower(type.name).starts_with(typed + ".");
    if (!has_gained_mask && (find_portable(typed) == nullptr || to_lower(type.name) != typed)) {
        type.name = spec.name;
    }
    return type;
}

std::vector<ListedEvent> list_events(const PmuCapabilities& machine) {
    EventFinder finder(machine);
    std::vector<ListedEvent> own = machine.has_pmu() ? finder.native().list() : std::vector<ListedEvent>{};
    std::vector<ListedEvent> listed;
    for (const std::string& name : built_in_names()) {
        const std::optional<EventType> type = find_if_usable(finder, {name});
        if (!type || std::ranges::count(listed, name, &ListedEvent::name) != 0) {
            continue;
        }
        ListedEvent event{name, type->description, type->min_count};
        if (const auto same = std::ranges::find(own, name, &ListedEvent::name); same != own.end()) {
            event.masks = std::move(same->masks);
            event.default_mask = type->unit_mask;
            own.erase(same);
        }
        if (event.masks.empty()) {
            event.masks = oprofile_masks(finder, name);
            event.default_mask = event.masks.empty() ? 0 : event.masks.front().value;
        }
        if (type->needs_pmu() && !machine.has_pmu()) {
            event.description += "; without a PMU, cpu-clock stands in";
        }
        listed.push_back(std::move(event));
    }
    std::ranges::move(own, std::back_inserter(listed));
    return listed;
}

std::string event_list_text(const PmuCapabilities& machine, std::string_view cpu_name) {
    std::string text = fmt::format("opkin: available events for CPU type \"{}\"\n\n", printable(cpu_name));
    const std::string note = machine.has_pmu() ? NativeEvents(machine).unavailable_reason()
                                               : "There is no PMU, so hardware events cannot be counted.";
    text += note.empty() ? "" : note + "\n\n";
    for (const ListedEvent& event : list_events(machine)) {
        text += fmt::format("{}: (counter: all)\n\t{} (min count: {})\n", event.name,
                            printable(event.description), event.min_count);
        if (!event.masks.empty()) {
            text += fmt::format("\tUnit masks (default {:#x})\n\t----------\n", event.default_mask);
        }
        for (const UnitMask& mask : event.masks) {
            text += fmt::format("\t{:#04x}: {}{}\n", mask.value,
                                mask.name.empty() ? "" : fmt::format("(name={}) ", mask.name),
                                printable(mask.description));
        }
    }
    return text;
}

}  // namespace op
