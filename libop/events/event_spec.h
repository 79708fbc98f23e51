// An event as a user asks for it: name[:count[:unitmask[:kernel[:user]]]].
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace op {

struct EventSpec {
    std::string name;         ///< As typed.
    std::uint64_t count = 0;  ///< Events to a sample; 0 leaves that to the frequency.
    std::uint64_t unit_mask = 0;
    bool kernel = true;
    bool user = true;

    friend bool operator==(const EventSpec&, const EventSpec&) = default;
};

inline constexpr std::string_view default_event_name = "default";

/// Checks the form, not whether the event exists. Throws if it is malformed.
[[nodiscard]] EventSpec parse_event_spec(std::string_view text);

/// Adds those of a comma-separated list to `specs`.
void append_event_specs(std::string_view list, std::vector<EventSpec>& specs);

/// With all five fields.
[[nodiscard]] std::string format_event_spec(const EventSpec& spec);

}  // namespace op
