// What opcontrol allows a user who is not root.
//
// The kernel and the daemon enforce this. The check here only gives a clear error before anything is created.
#pragma once

#include "daemon/control/opcontrol_request.h"

namespace op {

void require_permission(const OpcontrolRequest& request);

}  // namespace op
