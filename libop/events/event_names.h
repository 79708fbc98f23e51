// The events that have a name on every machine, and the names that OProfile's scripts know.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace op {

/// One of the kernel's generic events, named as perf names it.
struct PortableEvent {
    std::string_view name;
    std::string_view description;
    std::string_view unit;
    std::uint32_t perf_type = 0;
    std::uint64_t perf_config = 0;
    std::uint64_t least_count = 1;
    std::string_view other_name;
};

/// What one of OProfile's names means with a certain mask. A name's first entry is also for no mask, and for
/// 0.
struct ClassicEvent {
    std::string_view name;
    std::string_view portable;  ///< Empty if the kernel has no such event.
    std::uint64_t mask = 0;
    std::string_view mask_names;  ///< Lower case, with spaces between.
    /// If not, the CPU's own event of that name comes first, and anything else gets a notice.
    bool is_exact = true;
    std::string_view relatives;  ///< Other CPUs' names for it, as NAME or NAME.MASK, with spaces between.
};

[[nodiscard]] std::span<const PortableEvent> portable_events();
[[nodiscard]] std::span<const ClassicEvent> classic_events();

}  // namespace op
