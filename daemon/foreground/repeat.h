// operf --repeat: several runs of one command, each recorded by a process of its own.
//
// A recorder blocks signals and raises its priority and limits, which the next run must not inherit.
#pragma once

#include "daemon/foreground/foreground.h"

namespace op {

/// Stops at a run that fails or is interrupted, and returns its status. Like fork(), it also returns in each
/// run's process, so the caller must do no more than exit.
int profile_repeatedly(ForegroundOptions options, const Arguments& command, std::uint64_t runs);

}  // namespace op
