// Tables of the kernel's generic events, and of OProfile's names for events.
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
    std::uint64_t min_count = 1;
    std::string_view other_name;
};

/// The meaning of one of OProfile's event names with one unit mask. A name's first entry is its default.
struct OProfileEventName {
    std::string_view name;
    std::string_view portable;  ///< Empty if the kernel has no such event.
    std::uint64_t mask = 0;
    std::string_view mask_names;  ///< In lower case, separated by spaces.
    /// If false, the CPU's own event of that name is preferred, and using a substitute prints a notice.
    bool is_exact = true;
    std::string_view equivalents;  ///< Names on other CPUs, as NAME or NAME.MASK, separated by spaces.
};

[[nodiscard]] std::span<const PortableEvent> portable_events();
[[nodiscard]] std::span<const OProfileEventName> oprofile_event_names();

}  // namespace op
