#include "daemon/control/settings_report.h"

#include "daemon/settings/setting_flags.h"
#include "daemon/settings/setting_values.h"
#include "libop/base/text.h"
#include "libop/events/machine.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

constexpr std::string_view status_order =
    "separate vmlinux image callgraph buffer-size buffer-watershed cpu-buffer-size stack-size frequency "
    "cgroup "
    "on-overflow group no-keep-images max-image-size max-size max-age coarsen cmdline";

struct StatusLine {
    std::string name;
    std::string text;
};

/// For a key that this release does not use.
std::string unused_key_notice(const std::string& key) {
    if (std::ranges::count(obsolete_options, key, &ObsoleteOption::key) != 0 || key == "XEN_RANGE") {
        return key + " in daemonrc has no effect";
    }
    const std::optional<std::string> nearest = nearest_word(key, known_keys());
    return fmt::format("{} in daemonrc is not a known key{}", key,
                       nearest ? "; did you mean " + *nearest + "?" : "");
}

}  // namespace

std::vector<EventSpec> events_to_show(const Settings& settings) {
    std::vector<EventSpec> specs = settings.recorder.capture.events;
    try {
        const EventPlan plan = plan_capture(settings.recorder.capture, probe_counters());
        specs.resize(plan.events.size());
        for (std::size_t i = 0; i < specs.size(); ++i) {
            specs[i] = specs[i].count == 0 ? plan.events[i].spec() : specs[i];
        }
    } catch (const Error&) {
        return specs;  // SettingsStore::check() reports the error.
    }
    return specs;
}

std::vector<std::string> setting_lines(const Settings& settings) {
    std::vector<StatusLine> lines;
    for (const Setting& row : setting_table()) {
        const std::string value = row.field.format(settings);
        const bool is_shown = row.is_shown != nullptr ? row.is_shown(settings) : value != row.default_value();
        if (is_shown && !row.status.empty()) {
            const std::string shown = value.empty() ? "none" : printable(value);
            lines.push_back({row.name(), fmt::format(fmt::runtime(row.status), shown)});
        }
    }
    if (const auto watershed = settings.other_keys.find("BUF_WATERSHED");
        watershed != settings.other_keys.end() && !is_unset(watershed->second)) {
        lines.push_back({"buffer-watershed", "Buffer watershed: " + printable(watershed->second)});
    }
    order_by_name(lines, status_order);
    std::vector<std::string> texts;
    std::ranges::transform(lines, std::back_inserter(texts), &StatusLine::text);
    return texts;
}

std::vector<std::string> status_lines(const Settings& settings) {
    std::vector<std::string> lines{"Session-dir: " + printable(settings.session_dir)};
    for (const EventSpec& spec : events_to_show(settings)) {
        lines.push_back(fmt::format("Event {}: {}", lines.size() - 1, printable(format_event_spec(spec))));
    }
    std::ranges::move(setting_lines(settings), std::back_inserter(lines));
    return lines;
}

std::string chosen_driver_line(const CaptureOptions& capture) {
    if (capture.driver == DriverChoice::automatic && capture.source == SourceChoice::automatic) {
        return {};
    }
    return fmt::format("Driver: {}, sampling by {}\n", name_of(capture.driver), name_of(capture.source));
}

void announce_settings(const Settings& settings) {
    const std::vector<std::string> defaults = setting_lines({});
    std::vector<std::string> lines = status_lines(settings);
    std::erase_if(lines, [&](const std::string& line) { return std::ranges::count(defaults, line) != 0; });
    notice(trim(fmt::format("settings in force:\n{}\n{}", join(lines, "\n"),
                            chosen_driver_line(settings.recorder.capture))));
    for (const auto& [key, value] : settings.other_keys) {
        if (!is_unset(value)) {
            notice(unused_key_notice(key));
        }
    }
}

}  // namespace op
