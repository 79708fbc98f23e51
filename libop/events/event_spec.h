// An event as a user asks for it: name[:count[:unitmask[:kernel[:user]]]].
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace op {

struct EventSpec {
    std::string name;         ///< As typed.
    std::uint64_t count = 0;  ///< Events per sample. 0 to derive it from the frequency.
    std::uint64_t unit_mask = 0;
    bool kernel = true;
    bool user = true;
    std::string mask_name;  ///< In place of `unit_mask`. Several are joined by plus signs.

    /// A mask of 0 selects the event's default.
    [[nodiscard]] bool has_mask() const { return unit_mask != 0 || !mask_name.empty(); }

    friend bool operator==(const EventSpec&, const EventSpec&) = default;
};

inline constexpr std::string_view default_event_name = "default";

/// Checks the form, not whether the event exists. Throws if it is malformed.
[[nodiscard]] EventSpec parse_event_spec(std::string_view text);

/// The same for ocount's form, which has no count.
[[nodiscard]] EventSpec parse_counted_event_spec(std::string_view text);

/// Parses a comma-separated list, and appends it to `specs`.
void append_event_specs(std::string_view list, std::vector<EventSpec>& specs);

/// The mask's name, or its number in hex.
[[nodiscard]] std::string mask_as_text(const EventSpec& spec);

/// With all five fields.
[[nodiscard]] std::string format_event_spec(const EventSpec& spec);

}  // namespace op
