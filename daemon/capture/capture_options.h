// What a user can choose about capture.
#pragma once

#include "libop/base/command_line.h"
#include "libop/events/event_plan.h"

namespace op {

struct CaptureOptions {
    std::vector<EventSpec> events;
    std::uint32_t frequency = default_frequency;
    bool command_lines = false;

    friend bool operator==(const CaptureOptions&, const CaptureOptions&) = default;
};

inline std::uint32_t frequency_argument(std::string_view option, std::string_view value) {
    return static_cast<std::uint32_t>(number_argument(option, value, 1, max_frequency));
}

}  // namespace op
