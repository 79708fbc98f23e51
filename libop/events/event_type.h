// An event as this machine can count it, and what the machine's PMU can do.
#pragma once

#include "libop/events/core_kinds.h"

#include <functional>

namespace op {

struct PmuCapabilities {
    std::uint64_t cycles_per_second =
        0;  ///< At the top clock rate. 0 unless a cycle counter was seen to tick.
    std::uint64_t cpu_khz = 0;
    std::uint64_t max_sample_rate = 100000;  ///< The kernel throttles an event above this.
    std::vector<CoreKind> kinds;
    bool is_amd = false;
    std::string model;  ///< A libpfm4 model name that overrides the detected one.
    /// Whether the kernel supports a hardware event. If unset, all are assumed to work.
    std::function<bool(const PerfCode&)> knows;

    [[nodiscard]] bool has_pmu() const { return cycles_per_second != 0; }
};

inline constexpr std::uint64_t min_hardware_count = 500;

struct EventType {
    std::string name;
    std::string description;
    std::string unit = "events";
    std::vector<PerfCode> codes;  ///< One for all CPUs, or one for each kind of core that has the event.
    std::uint64_t min_count = min_hardware_count;
    std::uint64_t unit_mask = 0;

    [[nodiscard]] bool needs_pmu() const;
    /// Whether it advances whenever a task runs, so that its samples measure CPU time.
    [[nodiscard]] bool measures_time() const { return unit != "events"; }
    [[nodiscard]] bool is_clock() const { return unit == "ns"; }
    /// Whether it never happens in user space.
    [[nodiscard]] bool is_kernel_only() const;
};

struct UnitMask {
    std::string name;  ///< May be empty.
    std::uint64_t value = 0;
    std::string description;
};

/// An entry of ophelp's list.
struct ListedEvent {
    std::string name;
    std::string description;
    std::uint64_t min_count = min_hardware_count;
    std::uint64_t default_mask = 0;
    std::vector<UnitMask> masks;
};

}  // namespace op
