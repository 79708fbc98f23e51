// The events that have a name on every machine, and the names that old scripts know them by.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace op {

struct EventType {
    std::string_view name;
    std::string_view description;
    std::string_view unit;
    std::uint32_t perf_type = 0;
    std::uint64_t perf_config = 0;
    std::uint64_t least_count = 1;
    std::uint64_t implied_mask = 0;  ///< The one unit mask besides 0 that selects this same event.
    std::string_view aliases;        ///< Lower case, with spaces between.

    [[nodiscard]] bool needs_pmu() const;
    /// Whether it advances whenever a task runs, so that its samples stand for CPU time.
    [[nodiscard]] bool measures_time() const { return unit != "events"; }
};

[[nodiscard]] std::span<const EventType> event_types();

/// By name or alias, in any letter case. Throws, with a suggestion, if there is none.
[[nodiscard]] const EventType& find_event_type(std::string_view name);

}  // namespace op
