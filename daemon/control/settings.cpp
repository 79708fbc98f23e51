#include "daemon/control/settings.h"

#include "libop/base/command_line.h"
#include "libop/base/text.h"

#include <fmt/core.h>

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

/// Takes away quotes and a comment. Nothing is expanded or run.
std::string unquote(std::string_view text) {
    std::string value;
    std::size_t firm_size = 0;  // Without the blanks at its end that were not quoted.
    while (!text.empty()) {
        const char letter = text.front();
        if (letter == '#' && (value.empty() || firm_size < value.size())) {
            break;
        }
        if (letter == '"' || letter == '\'') {
            const std::size_t close = text.find(letter, 1);
            if (close == std::string_view::npos) {
                throw Error("a quote is not closed");
            }
            value += text.substr(1, close - 1);
            text.remove_prefix(close);
        } else {
            value += letter;
        }
        firm_size = letter == ' ' || letter == '\t' ? firm_size : value.size();
        text.remove_prefix(1);
    }
    return value.substr(0, firm_size);
}

std::string quote(const std::string& value) {
    if (value.find_first_of("\r\n") != std::string::npos) {
        throw Error(fmt::format("the setting '{}' has a line break in it", value),
                    "Choose a name without one.");
    }
    const auto is_plain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               std::string_view("-_:,./").find(letter) != std::string_view::npos;
    };
    if (std::ranges::all_of(value, is_plain)) {
        return value;
    }
    std::string quoted = "'";
    for (const char letter : value) {
        quoted += letter == '\'' ? std::string(R"('"'"')") : std::string(1, letter);
    }
    return quoted + "'";
}

class SettingsParser {
public:
    void read_line(std::string_view line) {
        line = trim(line);
        if (line.empty() || line.starts_with('#')) {
            return;
        }
        line.remove_prefix(line.starts_with("export ") ? 7 : 0);
        const std::size_t equals = line.find('=');
        std::string key(trim(line.substr(0, equals)));
        std::ranges::transform(key, key.begin(), [](unsigned char letter) { return std::toupper(letter); });
        if (equals == std::string_view::npos || key.empty() ||
            key.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != std::string::npos) {
            throw Error("it is not of the form KEY=value");
        }
        apply(key, unquote(trim(line.substr(equals + 1))));
    }

    Settings finish() {
        for (const auto& [index, spec] : events_) {
            if (index < event_count_) {
                settings_.recorder.capture.events.push_back(spec);
            }
        }
        settings_.recorder.separation.library |= settings_.recorder.separation.kernel;
        return settings_;
    }

private:
    void apply(const std::string& key, const std::string& value) {
        if (apply_to_capture(key, value, settings_.recorder.capture)) {
            return;
        }
        const auto* separation = std::ranges::find(separation_keys, key, &SeparationKey::key);
        if (separation != separation_keys.end()) {
            settings_.recorder.separation.*separation->member = is_on(key, value);
        } else if (key == "SESSION_DIR") {
            settings_.session_dir = value.empty() ? layout::system_session_dir : checked_folder(value);
        } else if (key == "KEEP_IMAGES") {
            settings_.recorder.keep.copy = value.empty() || is_on(key, value);
        } else if (key == "MAX_IMAGE_SIZE") {
            settings_.recorder.keep.most_size =
                value.empty() ? KeepOptions{}.most_size : image_size_argument(key, value);
        } else if (key == "CGROUP") {
            settings_.cgroup = value;
        } else if (key == "NR_CHOSEN") {
            event_count_ = value.empty() ? 0 : number_argument(key, value, 0, max_events);
        } else if (!key.starts_with(event_key_prefix)) {
            settings_.others[key] = value;
        } else if (!value.empty()) {
            events_[number_argument(key, key.substr(event_key_prefix.size()), 0, max_events - 1)] =
                parse_event_spec(value);
        }
    }

    /// False for a key of another kind.
    static bool apply_to_capture(const std::string& key, const std::string& value, CaptureOptions& capture) {
        if (key == "FREQUENCY") {
            capture.frequency = value.empty() ? default_frequency : frequency_argument(key, value);
        } else if (key == "CALLGRAPH") {
            capture.stack_depth = value.empty() ? 0 : depth_argument(key, value);
        } else if (key == "STACK_SIZE") {
            capture.stack_size = value.empty() ? default_stack_size : stack_size_argument(key, value);
        } else if (key == "DRIVER") {
            capture.driver = driver_argument(key, value.empty() ? "auto" : value);
        } else if (key == "NMI_SOURCE") {
            capture.source = source_argument(key, value.empty() ? "auto" : value);
        } else if (key == "CMDLINE") {
            capture.command_lines = is_on(key, value);
        } else {
            return false;
        }
        return true;
    }

    static bool is_on(const std::string& key, const std::string& value) {
        return !value.empty() && number_argument(key, value, 0, 1) == 1;
    }

    static std::string checked_folder(const std::string& path) {
        if (!path.starts_with('/')) {
            throw Error(fmt::format("'{}' is not a full path", path),
                        "Start it with a slash; ~ and $NAME are not expanded.");
        }
        return path;
    }

    Settings settings_;
    std::map<std::uint64_t, EventSpec> events_;
    std::uint64_t event_count_ = max_events;
};

}  // namespace

Settings parse_settings(std::string_view text, const std::string& file_name) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    if (text.find('\0') != std::string_view::npos) {
        throw Error(fmt::format("{} is not plain text; it may be UTF-16", file_name),
                    "Save it as UTF-8, or remove it.");
    }
    SettingsParser parser;
    int number = 0;
    for (const std::string_view line : split(text, text.find('\n') == std::string_view::npos ? '\r' : '\n')) {
        ++number;
        try {
            parser.read_line(line);
        } catch (const Error& error) {
            throw Error(fmt::format("{}, line {}: {}", file_name, number, error.what()),
                        error.cure().empty() ? "Correct that line, or remove it." : error.cure());
        }
    }
    return parser.finish();
}

std::string format_settings(const Settings& settings) {
    std::string text = fmt::format("SESSION_DIR={}\n", quote(settings.session_dir));
    for (std::size_t i = 0; i < settings.recorder.capture.events.size(); ++i) {
        text += fmt::format("{}{}={}\n", event_key_prefix, i,
                            quote(format_event_spec(settings.recorder.capture.events[i])));
    }
    text += fmt::format("NR_CHOSEN={}\n", settings.recorder.capture.events.size());
    for (const SeparationKey& entry : separation_keys) {
        text += fmt::format("{}={:d}\n", entry.key, settings.recorder.separation.*entry.member);
    }
    text +=
        fmt::format("FREQUENCY={}\nCGROUP={}\n", settings.recorder.capture.frequency, quote(settings.cgroup));
    text += fmt::format("DRIVER={}\nNMI_SOURCE={}\n", name_of(settings.recorder.capture.driver),
                        name_of(settings.recorder.capture.source));
    text += fmt::format("CALLGRAPH={}\nSTACK_SIZE={}\n", settings.recorder.capture.stack_depth,
                        settings.recorder.capture.stack_size);
    text += fmt::format("CMDLINE={:d}\n", settings.recorder.capture.command_lines);
    text += fmt::format("KEEP_IMAGES={:d}\nMAX_IMAGE_SIZE={}\n", settings.recorder.keep.copy,
                        settings.recorder.keep.most_size >> 20U);
    for (const auto& [key, value] : settings.others) {
        text += fmt::format("{}={}\n", key, quote(value));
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
    if (settings.recorder.capture.command_lines) {
        arguments.emplace_back("--cmdline");
    }
    arguments.emplace_back(settings.recorder.keep.copy ? "--keep-images" : "--no-keep-images");
    arguments.push_back(fmt::format("--max-image-size={}", settings.recorder.keep.most_size >> 20U));
    if (!settings.cgroup.empty()) {
        arguments.push_back("--cgroup=" + settings.cgroup);
    }
    return arguments;
}

}  // namespace op
