// Becoming a daemon, without losing the errors of starting up.
#pragma once

#include "libop/base/unique_fd.h"

namespace op {

class Daemonizer {
public:
    /// Forks. Only the child returns: the parent waits, and exits with 0 at complete() or with 1 if the
    /// child ends first. Until then the child still writes to the caller's standard error.
    Daemonizer();

    /// Sends all further output to `log`, and lets the parent exit.
    void complete(int log);

private:
    UniqueFd ready_;
};

}  // namespace op
