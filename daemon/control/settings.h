// opcontrol's settings, and their text in daemonrc.
#pragma once

#include "daemon/session/recorder_options.h"
#include "libop/base/tool.h"
#include "libop/store/layout.h"

#include <map>

namespace op {

struct Settings {
    std::string session_dir = layout::system_session_dir;
    RecorderOptions recorder;
    std::string cgroup;
    std::map<std::string, std::string> others;  ///< Keys that this release does not use are kept as they are.

    friend bool operator==(const Settings&, const Settings&) = default;
};

/// Reads `KEY=value` lines as people edit them. Throws for a bad line, naming it by number in `file_name`.
[[nodiscard]] Settings parse_settings(std::string_view text, const std::string& file_name);

/// Throws for a value that a line cannot hold.
[[nodiscard]] std::string format_settings(const Settings& settings);

[[nodiscard]] Arguments daemon_arguments(const Settings& settings);

}  // namespace op
