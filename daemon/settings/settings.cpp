#include "daemon/settings/settings.h"

#include "daemon/settings/daemonrc_text.h"
#include "daemon/settings/setting_table.h"
#include "libop/cli/command_line.h"
#include "libop/events/machine.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

constexpr const char* event_count_key = "NR_CHOSEN";

std::string format_event_lines(const std::vector<EventSpec>& events) {
    std::string text;
    for (std::size_t i = 0; i < events.size(); ++i) {
        text += format_assignment(event_key_prefix + std::to_string(i), format_event_spec(events[i]));
    }
    return text + format_assignment(event_count_key, std::to_string(events.size()));
}

}  // namespace

Settings parse_settings(std::string_view text, const std::string& file_name) {
    Settings settings;
    std::map<std::uint64_t, EventSpec> events;
    std::uint64_t event_count = max_events;
    read_assignments(text, file_name, [&](const std::string& key, const std::string& value) {
        const auto row = std::ranges::find(setting_table(), key, &Setting::key);
        if (key == event_count_key) {
            event_count = value.empty() ? 0 : number_argument(key, value, 0, max_events);
        } else if (key.starts_with(event_key_prefix)) {
            if (!value.empty()) {
                const std::string index = key.substr(std::string_view(event_key_prefix).size());
                events[number_argument(key, index, 0, max_events - 1)] = parse_event_spec(value);
            }
        } else if (row != setting_table().end()) {
            row->field.parse(settings, key, value.empty() ? row->default_value() : value);
        } else {
            settings.other_keys[key] = value;
        }
    });
    for (const auto& [index, spec] : events) {
        if (index < event_count) {
            settings.recorder.capture.events.push_back(spec);
        }
    }
    settings.recorder.separation.library |= settings.recorder.separation.kernel;
    return settings;
}

void check_event_lines(std::string_view text, const std::string& file_name,
                       const std::vector<EventSpec>& events) {
    read_assignments(text, file_name, [&](const std::string& key, const std::string& value) {
        if (!key.starts_with(event_key_prefix) || value.empty()) {
            return;
        }
        if (const EventSpec spec = parse_event_spec(value); std::ranges::count(events, spec) != 0) {
            std::ignore = plan_events({spec}, default_frequency, probe_counters());
        }
    });
}

std::string format_settings(const Settings& settings) {
    std::string text;
    for (const Setting& row : setting_table()) {
        if (row.key == event_key_prefix) {
            text += format_event_lines(settings.recorder.capture.events);
        } else if (!row.key.empty()) {
            text += format_assignment(row.key, row.field.format(settings));
        }
    }
    for (const auto& [key, value] : settings.other_keys) {
        text += format_assignment(key, value);
    }
    return text;
}

std::vector<std::string> known_keys() {
    std::vector<std::string> keys{std::string(event_key_prefix) + "0"};
    read_assignments(format_settings({}), "",
                     [&](const std::string& key, const std::string&) { keys.push_back(key); });
    return keys;
}

Arguments daemon_arguments(Settings settings) {
    if (CaptureOptions& capture = settings.recorder.capture; capture.depth() == 0) {
        capture.stack_size = default_stack_size;  // oprofiled refuses --stack-size without stacks.
    }
    Arguments arguments;
    for (const Setting& row : setting_table()) {
        const auto flag = std::ranges::find_if(
            row.flags, [](const SettingFlag& each) { return (each.tools & in_oprofiled) != 0; });
        const std::string value = row.field.format(settings);
        if (flag != row.flags.end() && value != row.default_value()) {
            arguments.push_back(flag->value_name.empty() ? "--" + flag->name
                                                         : fmt::format("--{}={}", flag->name, value));
        }
    }
    return arguments;
}

}  // namespace op
