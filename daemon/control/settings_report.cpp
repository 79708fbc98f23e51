#include "daemon/control/settings_report.h"

#include "libop/base/text.h"
#include "libop/events/machine.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

std::vector<std::string> option_lines(const Settings& settings) {
    const RecorderOptions& recorder = settings.recorder;
    const CaptureOptions& capture = recorder.capture;
    std::vector<std::string> lines{
        "Separate options: " + separation_words(recorder.separation),
        "vmlinux file: " + (recorder.vmlinux.empty() ? "none" : printable(recorder.vmlinux)),
        "Image filter: " + (recorder.images.empty() ? "none" : printable(format_image_list(recorder.images))),
        fmt::format("Call-graph depth: {}", capture.stack_depth)};
    const auto add_if = [&lines](bool differs, std::string line) {
        if (differs) {
            lines.push_back(std::move(line));
        }
    };
    const auto stored = settings.others.find("BUF_WATERSHED");
    const std::string watershed = stored != settings.others.end() ? stored->second : "";
    add_if(capture.backlog_samples != 0, fmt::format("Buffer size: {}", capture.backlog_samples));
    add_if(!is_unset(watershed), "Buffer watershed: " + printable(watershed));
    add_if(capture.ring_samples != 0, fmt::format("CPU buffer size: {}", capture.ring_samples));
    add_if(capture.stack_depth != 0 && capture.stack_size != default_stack_size,
           fmt::format("Stack size: {} bytes", capture.stack_size));
    add_if(capture.frequency != default_frequency, fmt::format("Frequency: {} Hz", capture.frequency));
    add_if(!settings.cgroup.empty(), "Cgroup: " + printable(settings.cgroup));
    add_if(capture.is_lossless(), "On overflow: block");
    add_if(!settings.group.empty(), "Readable by group: " + printable(settings.group));
    add_if(recorder.keep != KeepOptions{},
           recorder.keep.copy ? fmt::format("Images kept: up to {} MiB each", recorder.keep.most_size >> 20U)
                              : "Images kept: none");
    for (const RetentionSetting& setting : retention_settings()) {
        const std::string value = setting.get(recorder.retention);
        add_if(value != setting.get(Settings{}.recorder.retention),
               fmt::format("{}: {}", setting.label, value));
    }
    add_if(capture.command_lines, "Command lines: recorded");
    return lines;
}

/// For a key that this release does not use.
std::string remark_on(const std::string& key) {
    if (std::ranges::count(idle_settings, key, &IdleSetting::key) != 0 || key == "XEN_RANGE") {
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
        return specs;  // Checking the settings tells why.
    }
    return specs;
}

std::vector<std::string> status_lines(const Settings& settings) {
    std::vector<std::string> lines{"Session-dir: " + printable(settings.session_dir)};
    for (const EventSpec& spec : events_to_show(settings)) {
        lines.push_back(fmt::format("Event {}: {}", lines.size() - 1, printable(format_event_spec(spec))));
    }
    std::ranges::move(option_lines(settings), std::back_inserter(lines));
    return lines;
}

std::string chosen_driver_line(const CaptureOptions& capture) {
    if (capture.driver == DriverChoice::automatic && capture.source == SourceChoice::automatic) {
        return {};
    }
    return fmt::format("Driver: {}, sampling by {}\n", name_of(capture.driver), name_of(capture.source));
}

void announce_settings(const Settings& settings) {
    const std::vector<std::string> defaults = option_lines({});
    std::vector<std::string> lines = status_lines(settings);
    std::erase_if(lines, [&](const std::string& line) { return std::ranges::count(defaults, line) != 0; });
    notice(trim(fmt::format("settings in force:\n{}\n{}", join(lines, "\n"),
                            chosen_driver_line(settings.recorder.capture))));
    for (const auto& [key, value] : settings.others) {
        if (!is_unset(value)) {
            notice(remark_on(key));
        }
    }
}

}  // namespace op
