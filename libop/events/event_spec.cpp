#include "libop/events/event_spec.h"

#include "libop/base/error.h"
#include "libop/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

bool is_mask_name(std::string_view text) {
    const auto is_allowed = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '_' || letter == '+' || letter == '.';
    };
    return !text.empty() && !parse_number(text, 0) && std::ranges::all_of(text, is_allowed);
}

EventSpec parse_fields(std::string_view text, bool has_count) {
    const auto malformed = [&](std::string_view why) {
        return Error(
            fmt::format("the event '{}' is malformed: {}", text, why),
            has_count
                ? "Write it as name[:count[:unitmask[:kernel[:user]]]], such as cpu-clock:250000:0:0:1."
                : "Write it as name[:unitmask[:kernel[:user]]], without a count, such as page-faults:0:0:1.");
    };
    std::vector<std::string_view> fields = split(text, ':');
    std::ranges::transform(fields, fields.begin(), trim);
    if (fields.empty() || fields[0].empty()) {
        throw malformed("it has no name");
    }
    if (has_count && fields.size() == 2 && (fields[1] == "u" || fields[1] == "k")) {
        throw Error(fmt::format("the event '{}' has one of perf's modifiers", text),
                    fmt::format("Write it as {}:0:0:{}.", fields[0], fields[1] == "u" ? "0:1" : "1:0"));
    }
    if (!has_count) {
        fields.emplace(fields.begin() + 1);
    }
    if (fields.size() > 5) {
        throw malformed(has_count ? "it has more than five fields" : "it has more than four fields");
    }
    fields.resize(5);
    const auto number = [&](std::size_t index, std::string_view what, std::uint64_t default_value,
                            std::uint64_t max) {
        const std::optional<std::uint64_t> value =
            fields[index].empty() ? default_value : parse_number(fields[index], 0);
        if (!value || *value > max) {
            throw malformed(fmt::format("its {} is not a number from 0 to {}", what, max));
        }
        return *value;
    };
    constexpr std::uint64_t max_count = 1'000'000'000'000;
    const bool is_named = is_mask_name(fields[2]);
    EventSpec spec{
        .name = std::string(fields[0]),
        .count = number(1, "count", 0, max_count),
        .unit_mask = is_named ? 0 : number(2, "unit mask", 0, UINT32_MAX),
        .kernel = number(3, "kernel field", 1, 1) == 1,
        .user = number(4, "user field", 1, 1) == 1,
        .mask_name = std::string(is_named ? fields[2] : ""),
    };
    if (!spec.kernel && !spec.user) {
        throw malformed("it leaves out both the kernel and user space");
    }
    return spec;
}

}  // namespace

EventSpec parse_event_spec(std::string_view text) {
    return parse_fields(text, true);
}

EventSpec parse_counted_event_spec(std::string_view text) {
    return parse_fields(text, false);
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

std::string mask_as_text(const EventSpec& spec) {
    return spec.mask_name.empty() ? fmt::format("{:#x}", spec.unit_mask) : spec.mask_name;
}

std::string format_event_spec(const EventSpec& spec) {
    return fmt::format("{}:{}:{}:{:d}:{:d}", spec.name, spec.count,
                       spec.mask_name.empty() ? std::to_string(spec.unit_mask) : spec.mask_name, spec.kernel,
                       spec.user);
}

}  // namespace op
