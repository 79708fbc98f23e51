// Turns the events that a user asked for into those that this machine will sample or count.
#pragma once

#include "libop/events/event_spec.h"
#include "libop/events/event_type.h"
#include "libop/format/recording.h"

namespace op {

inline constexpr std::uint32_t default_frequency = 1000;
inline constexpr std::uint32_t max_frequency = 50000;
inline constexpr std::size_t max_events = 8;
inline constexpr std::size_t max_counted_events = 64;

struct PlannedEvent {
    EventType type;
    EventInfo info;               ///< Its count is 0 if the kernel adjusts it to meet `frequency`.
    std::uint32_t frequency = 0;  ///< 0 if the user gave the count.
    bool is_substitute = false;   ///< The CPU clock, used because cycles are not available.
    bool excludes_guests = false;

    [[nodiscard]] bool is_clock() const { return type.is_clock(); }
    [[nodiscard]] EventSpec spec() const {
        return {info.name, info.count, info.unit_mask, info.kernel, info.user};
    }
};

struct EventPlan {
    std::vector<PlannedEvent> events;
    std::vector<std::string> notices;  ///< Where the plan differs from what was asked.
};

/// Without specs, uses cycles if there is a PMU, and otherwise the CPU clock. Throws for an event that is
/// unknown or cannot work on this machine.
[[nodiscard]] EventPlan plan_events(std::vector<EventSpec> specs, std::uint32_t frequency,
                                    const PmuCapabilities& machine, bool with_stacks = false);

/// The same for ocount, which ignores counts and the frequency.
[[nodiscard]] EventPlan plan_counting(std::vector<EventSpec> specs, const PmuCapabilities& machine);

}  // namespace op
