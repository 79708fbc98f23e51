// opcontrol's command line: at most one action, and changes to the settings.
#pragma once

#include "daemon/settings/setting_flags.h"

#include <optional>

namespace op {

enum class Action : std::uint8_t {
    none,
    start,
    start_daemon,
    stop,
    dump,
    shutdown,
    reset,
    save,
    status,
    init,
    deinit,
    list_events
};

struct OpcontrolRequest {
    Action action = Action::none;
    std::string save_name;
    std::optional<std::string> session_dir;  ///< A full path.
    std::vector<std::string> log_topics;
    GivenSettings changes;  ///< Without --session-dir and --verbose.

    [[nodiscard]] bool starts() const { return action == Action::start || action == Action::start_daemon; }
    [[nodiscard]] bool acts_on_files() const { return action == Action::reset || action == Action::save; }
    /// The one that was given, or else daemonrc's.
    [[nodiscard]] std::string effective_session_dir() const;

    /// If not, `session_dir` only says where the action is to happen.
    [[nodiscard]] bool stores_settings() const {
        return action == Action::none || starts() || action == Action::init;
    }
};

/// Nothing if help or the version was printed.
[[nodiscard]] std::optional<OpcontrolRequest> parse_opcontrol_request(const Arguments& arguments);

}  // namespace op
