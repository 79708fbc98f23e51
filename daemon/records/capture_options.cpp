#include "daemon/records/capture_options.h"

#include "libop/base/quantity.h"
#include "libop/base/text.h"
#include "libop/cli/command_line.h"
#include "libop/events/event_catalog.h"
#include "module/opkin_device.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace op {
namespace {

constexpr std::size_t max_sample_size = 64;  ///< Without a stack.

}  // namespace

std::vector<std::string> driver_names() {
    return {"auto", "module", "perf"};
}

std::vector<std::string> source_names() {
    return {"auto", "pmu", "hpet", "timer"};
}

std::vector<std::string> overflow_names() {
    return {"drop", "block"};
}

std::size_t CaptureOptions::ring_size() const {
    // The module gives a stack a quarter of a ring at most.
    const std::size_t least = std::max<std::size_t>(OPKIN_MIN_RING_SIZE, std::size_t{4} * stack_window());
    const std::size_t wanted = ring_samples * (max_sample_size + stack_window());
    return wanted == 0 ? 0 : std::bit_ceil(std::clamp<std::size_t>(wanted, least, OPKIN_MAX_RING_SIZE));
}

std::size_t CaptureOptions::samples_in_ring(std::size_t size) const {
    return size / (max_sample_size + stack_window());
}

std::uint32_t buffer_size_argument(std::string_view option, std::string_view value) {
    return static_cast<std::uint32_t>(number_argument(option, value, 0, INT32_MAX));
}

std::uint32_t frequency_argument(std::string_view option, std::string_view value) {
    return static_cast<std::uint32_t>(number_argument(option, value, 1, max_frequency));
}

std::uint32_t depth_argument(std::string_view option, std::string_view value) {
    return static_cast<std::uint32_t>(number_argument(option, value, 0, UINT16_MAX));
}

std::uint32_t stack_size_argument(std::string_view option, std::string_view value) {
    constexpr std::uint64_t word = 8;
    const std::uint64_t size = parse_size(value).value_or(0);
    if (value.find('.') != std::string_view::npos || size < word || size > max_stack_size) {
        throw Error(
            fmt::format("'{}' is not a valid value for {}", value, option),
            fmt::format("Give a size from {} to {} bytes, as in 8192 or 16k. No more fits in one of the "
                        "kernel's records.",
                        word, max_stack_size));
    }
    return static_cast<std::uint32_t>((size + word - 1) / word * word);
}

DriverChoice driver_argument(std::string_view option, std::string_view value) {
    return static_cast<DriverChoice>(choice_argument(option, value, driver_names()));
}

SourceChoice source_argument(std::string_view option, std::string_view value) {
    return static_cast<SourceChoice>(choice_argument(option, value, source_names()));
}

OverflowChoice overflow_argument(std::string_view option, std::string_view value) {
    return static_cast<OverflowChoice>(choice_argument(option, value, overflow_names()));
}

std::string name_of(DriverChoice driver) {
    return driver_names().at(static_cast<std::size_t>(driver));
}

std::string name_of(SourceChoice source) {
    return source_names().at(static_cast<std::size_t>(source));
}

std::string name_of(OverflowChoice choice) {
    return overflow_names().at(static_cast<std::size_t>(choice));
}

EventPlan plan_capture(const CaptureOptions& options, const PmuCapabilities& machine) {
    if (options.source == SourceChoice::hpet && options.driver == DriverChoice::perf) {
        throw Error("only the module can sample by the HPET", "Use --driver=auto, or --nmi-source=auto.");
    }
    if (options.wall && options.is_lossless()) {
        throw Error("--wall cannot be combined with --on-overflow=block, whose pauses would look like waits",
                    "Use --on-overflow=drop.");
    }
    const bool wants_clock = options.source == SourceChoice::hpet || options.source == SourceChoice::timer;
    std::vector<EventSpec> specs = options.events;
    if (specs.empty()) {
        specs.push_back({std::string(default_event_name)});
    }
    for (EventSpec& spec : specs) {
        const bool is_default = to_lower(spec.name) == default_event_name;
        std::vector<std::string> unused;
        if (options.source == SourceChoice::pmu && !machine.has_pmu() &&
            (is_default || find_event(spec, machine, unused).needs_pmu())) {
            throw Error("--nmi-source=pmu needs hardware counters, and this machine has no PMU",
                        "Use --nmi-source=auto.");
        }
        // With --wall, the clock is in the same unit as the waits.
        const bool suits_waits = options.wall && options.source != SourceChoice::pmu;
        spec.name = is_default && (wants_clock || suits_waits) ? "cpu-clock" : spec.name;
    }
    EventPlan plan = plan_events(std::move(specs), options.frequency, machine, options.depth() != 0);
    if (wants_clock && std::ranges::none_of(plan.events, &PlannedEvent::is_clock)) {
        throw Error(fmt::format("--nmi-source={} samples the CPU clock, which is not among the events",
                                name_of(options.source)),
                    "Add --event=cpu-clock, or use --nmi-source=auto.");
    }
    if (options.frequency != default_frequency && !options.wall &&
        std::ranges::all_of(options.events, [](const EventSpec& spec) { return spec.count != 0; }) &&
        !options.events.empty()) {
        plan.notices.emplace_back("--frequency has no effect: every event has a count");
    }
    if (options.source == SourceChoice::pmu && !plan.events.front().type.needs_pmu()) {
        plan.notices.push_back(plan.events.front().info.name +
                               " is a software event: its counter raises no NMI");
    }
    return plan;
}

}  // namespace op
