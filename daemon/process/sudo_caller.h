// Runs a command as the user who called sudo, while the recorder stays root.
#pragma once

#include "daemon/process/child_process.h"

namespace op {

/// Gives a child that user's ids, groups and variables. Empty if this process is its caller already. Throws
/// for a root that sudo did not make.
[[nodiscard]] std::optional<ChildStep> step_to_become_sudo_caller();

}  // namespace op
