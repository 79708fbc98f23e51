// Telling systemd that the daemon has started, so that `systemctl start` waits for that or reports why not.
#pragma once

namespace op {

/// Does nothing unless NOTIFY_SOCKET is set.
void notify_service_manager();

}  // namespace op
