// A pidfd names one process even if its pid is reused, and becomes readable when that process exits.
#pragma once

#include "libop/base/unique_fd.h"

#include <poll.h>
#include <sys/syscall.h>

namespace op {

/// Empty on failure, with errno set.
[[nodiscard]] inline UniqueFd open_pidfd(pid_t pid) {
    return UniqueFd{static_cast<int>(syscall(SYS_pidfd_open, pid, 0))};
}

/// False for a zombie, and for an empty `pidfd`.
[[nodiscard]] inline bool is_alive(const UniqueFd& pidfd) {
    pollfd exited{pidfd.get(), POLLIN};
    return pidfd && poll(&exited, 1, 0) != 1;
}

}  // namespace op
