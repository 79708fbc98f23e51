// What a daemon needs in order to run in the background: detaching, its log, and telling systemd.
#pragma once

#include "libop/files/directory.h"

#include <cstdint>

namespace op {

/// Forks. Only the child returns: the parent waits, and exits with 0 at finish_detaching() or with 1 if the
/// child ends first. Until then the child still writes to the caller's standard error, so no error is lost.
[[nodiscard]] UniqueFd begin_detaching();
/// `ready` is what begin_detaching() returned. Sends all further output to the log in `sessions`.
void finish_detaching(UniqueFd ready, const Directory& sessions);

/// For a detached daemon. A log over `max_size` replaces oprofiled.log.1, and a new one is opened.
void rotate_log(const Directory& sessions, std::uint64_t max_size);

/// Lets `systemctl start` return. Does nothing unless NOTIFY_SOCKET is set.
void notify_service_manager();

}  // namespace op
