// The recorder's settings, as text in daemonrc and as arguments for oprofiled.
#pragma once

#include "daemon/recorder/recorder_options.h"
#include "libop/base/tool.h"
#include "libop/format/layout.h"

#include <map>

namespace op {

/// The defaults are the daemon's. setting_table.h says how each member is given, stored and shown.
struct Settings {
    std::string session_dir = layout::system_session_dir;
    RecorderOptions recorder{.retention{.max_size = 1024 * mebibyte}};
    std::string cgroup;  ///< Empty for the whole machine.
    std::string group;   ///< The group that may read the sessions. Empty for none.
    /// Keys in daemonrc that this release does not use. They are written back unchanged.
    std::map<std::string, std::string> other_keys;

    friend bool operator==(const Settings&, const Settings&) = default;
};

/// Reads the text of a daemonrc. Throws for a bad line, giving `file_name` and its number.
[[nodiscard]] Settings parse_settings(std::string_view text, const std::string& file_name);

/// Throws, naming the line, if `text` has one of `events` that this machine cannot sample.
void check_event_lines(std::string_view text, const std::string& file_name,
                       const std::vector<EventSpec>& events);

/// The text of a daemonrc. Throws for a value with a line break.
[[nodiscard]] std::string format_settings(const Settings& settings);

[[nodiscard]] std::vector<std::string> known_keys();

/// The arguments that make oprofiled run with `settings`.
[[nodiscard]] Arguments daemon_arguments(Settings settings);

}  // namespace op
