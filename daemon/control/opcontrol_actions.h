#pragma once

#include "daemon/control/opcontrol_request.h"

namespace op {

/// Stores the settings and carries out the action, with OProfile's messages. Returns the exit status.
int run_opcontrol(const OpcontrolRequest& request);

}  // namespace op
