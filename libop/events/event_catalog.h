// Finds an event by any of its names: a portable one, OProfile's, the CPU's own, or a raw code.
#pragma once

#include "libop/events/event_spec.h"
#include "libop/events/event_type.h"

namespace op {

/// In any letter case. Adds to `notices` wherever the result is not just what was asked. Throws for an
/// unknown name, a mask that cannot be honoured, or a hardware event that `machine` lacks; but cycles are
/// found without a PMU too, as the clock can stand in for them.
[[nodiscard]] EventType find_event(const EventSpec& spec, const CounterAbilities& machine,
                                   std::vector<std::string>& notices);

/// Every name that works on `machine`: the portable ones, then OProfile's, then the CPU's own.
[[nodiscard]] std::vector<ListedEvent> list_events(const CounterAbilities& machine);

/// That list as ophelp prints it, under a heading that names the CPU.
[[nodiscard]] std::string event_list_text(const CounterAbilities& machine, std::string_view cpu_name);

}  // namespace op
