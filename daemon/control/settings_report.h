// The settings as opcontrol prints them, for --status and at a start.
#pragma once

#include "daemon/settings/settings.h"

namespace op {

/// The events as they were given, with any missing count derived from the frequency.
[[nodiscard]] std::vector<EventSpec> events_to_show(const Settings& settings);

/// OProfile's lines, then one for each other setting that is not at its default. The driver is left out.
[[nodiscard]] std::vector<std::string> setting_lines(const Settings& settings);

/// The session directory, the events, and setting_lines().
[[nodiscard]] std::vector<std::string> status_lines(const Settings& settings);

/// Empty if the choice is left to opkin.
[[nodiscard]] std::string chosen_driver_line(const CaptureOptions& capture);

/// Settings outlive the command that made them, so a start names those that are not the defaults.
void announce_settings(const Settings& settings);

}  // namespace op
