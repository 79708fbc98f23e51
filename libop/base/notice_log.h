// A copy of the notices that a command has printed, for a pager, which would cover them.
#pragma once

#include <string>

namespace op {

/// From now on. A recorder, which may print for months, does not call it.
void keep_notices();

/// For notice(). Does nothing before keep_notices().
void log_notice(const std::string& lines);

[[nodiscard]] std::string kept_notices();

}  // namespace op
