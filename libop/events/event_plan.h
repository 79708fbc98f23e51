// Turns the events that a user asked for into those that this machine will sample.
#pragma once

#include "libop/events/event_catalog.h"
#include "libop/events/event_spec.h"
#include "libop/store/recording.h"

namespace op {

inline constexpr std::uint32_t default_frequency = 1000;
inline constexpr std::uint32_t max_frequency = 50000;
inline constexpr std::size_t max_events = 8;

/// What planning needs to know of the machine.
struct CounterAbilities {
    std::uint64_t cycles_per_second = 0;  ///< Measured. 0 unless a cycle counter was seen to tick.
    std::uint64_t cpu_khz = 0;
    std::uint64_t max_sample_rate = 100000;  ///< The kernel throttles an event above this.
};

struct PlannedEvent {
    const EventType* type = nullptr;
    EventInfo info;               ///< Its count is 0 if the kernel is to find one that gives `frequency`.
    std::uint32_t frequency = 0;  ///< 0 if the user gave the count.

    [[nodiscard]] bool is_clock() const { return type->unit == "ns"; }
    [[nodiscard]] EventSpec spec() const {
        return {info.name, info.count, info.unit_mask, info.kernel, info.user};
    }
};

struct EventPlan {
    std::vector<PlannedEvent> events;
    std::vector<std::string> notices;  ///< Where the plan differs from what was asked.
};

/// No specs mean the default event: cycles where there is a PMU, else the CPU clock. Throws for an event
/// that is unknown or cannot work here.
[[nodiscard]] EventPlan plan_events(std::vector<EventSpec> specs, std::uint32_t frequency,
                                    const CounterAbilities& machine);

}  // namespace op
