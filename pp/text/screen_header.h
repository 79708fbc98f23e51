// The header of a report on a terminal, in place of OProfile's. No line is wider than `width`.
#pragma once

#include "pp/profile/profile.h"

namespace op {

/// What was profiled: a command, processes, a cgroup or a machine.
[[nodiscard]] std::string target_label(const Session& session);

/// The target, the samples and the elapsed time. It is one line, unless the terminal is narrow.
[[nodiscard]] std::vector<std::string> target_lines(const Profile& profile, std::size_t width);

/// Those, then the events, the columns and any span of time.
[[nodiscard]] std::vector<std::string> screen_header(const Profile& profile, std::size_t width);

}  // namespace op
