// What opcontrol does for a user who is not root.
//
// This only makes for a clear error, given before anything is created. The kernel and the daemon enforce it.
#pragma once

#include "daemon/control/opcontrol_request.h"

namespace op {

void require_permission(const OpcontrolRequest& request);

}  // namespace op
