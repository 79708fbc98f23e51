#include "libop/events/event_spec.h"

#include "libop/base/error.h"
#include "libop/base/text.h"

#include <fmt/core.h>

namespace op {

EventSpec parse_event_spec(std::string_view text) {
    const auto malformed = [&](std::string_view why) {
        return Error(fmt::format("the event '{}' is malformed: {}", text, why),
                     "Write it as name[:count[:unitmask[:kernel[:user]]]], such as cpu-clock:250000:0:0:1.");
    };
    const std::vector<std::string_view> fields = split(text, ':');
    if (fields.empty() || trim(fields[0]).empty()) {
        throw malformed("it has no name");
    }
    if (fields.size() > 5) {
        throw malformed("it has more than five fields");
    }
    const auto number = [&](std::size_t index, std::string_view what, std::uint64_t absent,
                            std::uint64_t most) {
        if (index >= fields.size() || trim(fields[index]).empty()) {
            return absent;
        }
        const std::optional<std::uint64_t> value = parse_number(trim(fields[index]), 0);
        if (!value || *value > most) {
            throw malformed(fmt::format("its {} is not a number from 0 to {}", what, most));
        }
        return *value;
    };
    constexpr std::uint64_t most_count = 1'000'000'000'000;
    EventSpec spec{
        .name = std::string(trim(fields[0])),
        .count = number(1, "count", 0, most_count),
        .unit_mask = number(2, "unit mask", 0, UINT32_MAX),
        .kernel = number(3, "kernel field", 1, 1) == 1,
        .user = number(4, "user field", 1, 1) == 1,
    };
    if (!spec.kernel && !spec.user) {
        throw malformed("it leaves out both the kernel and user space");
    }
    return spec;
}

void append_event_specs(std::string_view list, std::vector<EventSpec>& specs) {
    std::vector<std::string> items = split_list(list);
    if (items.empty()) {
        items.emplace_back();
    }
    for (const std::string& item : items) {
        specs.push_back(parse_event_spec(item));
    }
}

std::string format_event_spec(const EventSpec& spec) {
    return fmt::format("{}:{}:{}:{:d}:{:d}", spec.name, spec.count, spec.unit_mask, spec.kernel, spec.user);
}

}  // namespace op
