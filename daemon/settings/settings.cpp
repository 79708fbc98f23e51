#include "daemon/settings/settings.h"

#include "daemon/kernel/kernel_space.h"
#include "daemon/settings/daemonrc_text.h"
#include "libop/base/text.h"
#include "libop/cli/command_line.h"
#include "libop/events/machine.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace op {
namespace {

constexpr std::string_view event_key_prefix = "CHOSEN_EVENTS_";

struct SeparationKey {
    std::string_view key;
    std::string_view flag;
    bool Separation::* member;
};

constexpr std::array<SeparationKey, 4> separation_keys{{
    {"SEPARATE_LIB", "--separate-lib", &Separation::library},
    {"SEPARATE_KERNEL", "--separate-kernel", &Separation::kernel},
    {"SEPARATE_THREAD", "--separate-thread", &Separation::thread},
    {"SEPARATE_CPU", "--separate-cpu", &Separation::cpu},
}};

class SettingsParser {
public:
    Settings finish() {
        for (const auto& [index, spec] : events_) {
            if (index < event_count_) {
                settings_.recorder.capture.events.push_back(spec);
            }
        }
        settings_.recorder.separation.library |= settings_.recorder.separation.kernel;
        return settings_;
    }

    void apply(const std::string& key, const std::string& value) {
        if (apply_to_capture(key, value, settings_.recorder.capture) ||
            apply_to_recorder(key, value, settings_.recorder)) {
            return;
        }
        if (key == "SESSION_DIR") {
            settings_.session_dir = value.empty() ? layout::system_session_dir : checked_path(value);
        } else if (key == "CGROUP") {
            settings_.cgroup = is_unset(value) ? "" : value;
        } else if (key == "GROUP") {
            settings_.group = to_lower(value) == "none" ? "" : value;
        } else if (key == "NR_CHOSEN") {
            event_count_ = value.empty() ? 0 : number_argument(key, value, 0, max_events);
        } else if (!key.starts_with(event_key_prefix)) {
            settings_.others[key] = value;
        } else if (!value.empty()) {
            events_[number_argument(key, key.substr(event_key_prefix.size()), 0, max_events - 1)] =
                parse_event_spec(value);
        }
    }

private:
    // These two return false for a key of another kind.
    static bool apply_to_recorder(const std::string& key, const std::string& value,
                                  RecorderOptions& recorder) {
        const auto* separation = std::ranges::find(separation_keys, key, &SeparationKey::key);
        const auto retention = std::ranges::find(retention_settings(), key, &RetentionSetting::key);
        if (retention != retention_settings().end()) {
            retention->set(recorder.retention, key,
                           value.empty() ? retention->get(Settings{}.recorder.retention) : value);
        } else if (separation != separation_keys.end()) {
            recorder.separation.*separation->member = is_on(key, value);
        } else if (key == "KEEP_IMAGES") {
            recorder.keep.copy = value.empty() || is_on(key, value);
        } else if (key == "MAX_IMAGE_SIZE") {
            recorder.keep.most_size =
                value.empty() ? KeepOptions{}.most_size : image_size_argument(key, value);
        } else if (key == "VMLINUX") {
            recorder.vmlinux = is_unset(value) ? "" : checked_path(value);
        } else if (key == "IMAGE_FILTER") {
            recorder.images = checked_images(value);
        } else {
            return false;
        }
        return true;
    }

    static bool apply_to_capture(const std::string& key, const std::string& value, CaptureOptions& capture) {
        const auto value_or = [&value](const char* usual) { return value.empty() ? usual : value; };
        if (key == "FREQUENCY") {
            capture.frequency = value.empty() ? default_frequency : frequency_argument(key, value);
        } else if (key == "CALLGRAPH") {
            capture.stack_depth = value.empty() ? 0 : depth_argument(key, value);
        } else if (key == "STACK_SIZE") {
            capture.stack_size = value.empty() ? default_stack_size : stack_size_argument(key, value);
        } else if (key == "DRIVER") {
            capture.driver = driver_argument(key, value_or("auto"));
        } else if (key == "NMI_SOURCE") {
            capture.source = source_argument(key, value_or("auto"));
        } else if (key == "ON_OVERFLOW") {
            capture.on_overflow = overflow_argument(key, value_or("drop"));
        } else if (key == "BUF_SIZE") {
            capture.backlog_samples = buffer_size_argument(key, value_or("0"));
        } else if (key == "CPU_BUF_SIZE") {
            capture.ring_samples = buffer_size_argument(key, value_or("0"));
        } else if (key == "CMDLINE") {
            capture.command_lines = is_on(key, value);
        } else {
            return false;
        }
        return true;
    }

    static bool is_on(const std::string& key, const std::string& value) {
        return !value.empty() &&
               choice_argument(key, value, {"0", "1", "no", "yes", "false", "true", "off", "on"}) % 2 == 1;
    }

    static std::string checked_path(const std::string& path) {
        if (!path.starts_with('/')) {
            throw Error(fmt::format("'{}' is not a full path", path),
                        "Start it with a slash; ~ and $NAME are not expanded.");
        }
        return path;
    }

    static std::vector<std::string> checked_images(const std::string& list) {
        std::vector<std::string> images = split_list(is_unset(list) || list == "all" ? "" : list);
        for (std::string& image : images) {
            image = is_kernel_label(image) ? image : checked_path(image);
        }
        return images;
    }

    Settings settings_;
    std::map<std::uint64_t, EventSpec> events_;
    std::uint64_t event_count_ = max_events;
};

}  // namespace

bool is_unset(std::string_view value) {
    return value.empty() || value == "0" || to_lower(value) == "none";
}

std::vector<std::string> known_keys() {
    std::vector<std::string> keys{std::string(event_key_prefix) + "0"};
    read_assignments(format_settings({}), "",
                     [&](const std::string& key, const std::string&) { keys.push_back(key); });
    return keys;
}

bool is_kernel_label(std::string_view name) {
    return name == kernel_image_name || (name.starts_with('[') && name.ends_with(']'));
}

std::string format_image_list(const std::vector<std::string>& images) {
    std::string list;
    for (const std::string& image : images) {
        list += list.ends_with('\\') ? " " : "";  // Or it would escape the comma.
        list += list.empty() ? "" : ",";
        for (const char letter : image) {
            list += letter == ',' ? "\\," : std::string(1, letter);
        }
    }
    return list;
}

Settings parse_settings(std::string_view text, const std::string& file_name) {
    SettingsParser parser;
    read_assignments(text, file_name, std::bind_front(&SettingsParser::apply, &parser));
    return parser.finish();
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
    const RecorderOptions& recorder = settings.recorder;
    const CaptureOptions& capture = recorder.capture;
    std::string text;
    const auto add = [&text](std::string_view key, const auto& value) {
        text += format_assignment(key, fmt::format("{}", value));
    };
    add("SESSION_DIR", settings.session_dir);
    for (std::size_t i = 0; i < capture.events.size(); ++i) {
        add(fmt::format("{}{}", event_key_prefix, i), format_event_spec(capture.events[i]));
    }
    add("NR_CHOSEN", capture.events.size());
    for (const SeparationKey& entry : separation_keys) {
        add(entry.key, recorder.separation.*entry.member ? 1 : 0);
    }
    add("VMLINUX", recorder.vmlinux.empty() ? "none" : recorder.vmlinux);
    add("IMAGE_FILTER", format_image_list(recorder.images));
    add("BUF_SIZE", capture.backlog_samples);
    add("CPU_BUF_SIZE", capture.ring_samples);
    add("CALLGRAPH", capture.stack_depth);
    add("STACK_SIZE", capture.stack_size);
    add("FREQUENCY", capture.frequency);
    add("CGROUP", settings.cgroup);
    add("GROUP", settings.group);
    add("DRIVER", name_of(capture.driver));
    add("NMI_SOURCE", name_of(capture.source));
    add("ON_OVERFLOW", name_of(capture.on_overflow));
    add("CMDLINE", capture.command_lines ? 1 : 0);
    add("KEEP_IMAGES", recorder.keep.copy ? 1 : 0);
    add("MAX_IMAGE_SIZE", recorder.keep.most_size >> 20U);
    for (const RetentionSetting& setting : retention_settings()) {
        add(setting.key, setting.get(recorder.retention));
    }
    for (const auto& [key, value] : settings.others) {
        add(key, value);
    }
    return text;
}

Arguments daemon_arguments(const Settings& settings) {
    Arguments arguments{"--session-dir=" + settings.session_dir,
                        fmt::format("--frequency={}", settings.recorder.capture.frequency)};
    for (const EventSpec& spec : settings.recorder.capture.events) {
        arguments.push_back("--events=" + format_event_spec(spec));
    }
    for (const SeparationKey& entry : separation_keys) {
        arguments.push_back(fmt::format("{}={:d}", entry.flag, settings.recorder.separation.*entry.member));
    }
    arguments.push_back("--driver=" + name_of(settings.recorder.capture.driver));
    arguments.push_back("--nmi-source=" + name_of(settings.recorder.capture.source));
    if (settings.recorder.capture.stack_depth != 0) {
        arguments.push_back(fmt::format("--callgraph={}", settings.recorder.capture.stack_depth));
        arguments.push_back(fmt::format("--stack-size={}", settings.recorder.capture.stack_size));
    }
    if (settings.recorder.capture.is_lossless()) {
        arguments.emplace_back("--on-overflow=block");
    }
    if (settings.recorder.capture.command_lines) {
        arguments.emplace_back("--cmdline");
    }
    arguments.emplace_back(settings.recorder.keep.copy ? "--keep-images" : "--no-keep-images");
    arguments.push_back(fmt::format("--max-image-size={}", settings.recorder.keep.most_size >> 20U));
    for (const RetentionSetting& setting : retention_settings()) {
        arguments.push_back(fmt::format("--{}={}", setting.flag, setting.get(settings.recorder.retention)));
    }
    if (!settings.cgroup.empty()) {
        arguments.push_back("--cgroup=" + settings.cgroup);
    }
    if (!settings.group.empty()) {
        arguments.push_back("--group=" + settings.group);
    }
    arguments.push_back(settings.recorder.vmlinux.empty() ? "--no-vmlinux"
                                                          : "--vmlinux=" + settings.recorder.vmlinux);
    if (!settings.recorder.images.empty()) {
        arguments.push_back("--image=" + format_image_list(settings.recorder.images));
    }
    arguments.push_back(fmt::format("--buffer-size={}", settings.recorder.capture.backlog_samples));
    arguments.push_back(fmt::format("--cpu-buffer-size={}", settings.recorder.capture.ring_samples));
    if (!settings.recorder.log_topics.empty()) {
        arguments.push_back("--verbose=" + join(settings.recorder.log_topics, ","));
    }
    return arguments;
}

}  // namespace op
