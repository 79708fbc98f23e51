// Finds an event by any of its names: a portable one, OProfile's, the CPU's own, or a raw code.
#pragma once

#include "libop/events/event_spec.h"
#include "libop/events/event_type.h"

namespace op {

/// Ignores letter case. Adds to `notices` if the result differs from what was asked for. Throws for an
/// unknown name, an unusable mask, or a hardware event that `machine` lacks. Cycles are found even without a
/// PMU, because the CPU clock can replace them.
[[nodiscard]] EventType find_event(const EventSpec& spec, const PmuCapabilities& machine,
                                   std::vector<std::string>& notices);

/// Every name that works on `machine`: the portable ones, then OProfile's, then the CPU's own.
[[nodiscard]] std::vector<ListedEvent> list_events(const PmuCapabilities& machine);

/// That list as ophelp prints it, under a heading that names the CPU.
[[nodiscard]] std::string event_list_text(const PmuCapabilities& machine, std::string_view cpu_name);

}  // namespace op
