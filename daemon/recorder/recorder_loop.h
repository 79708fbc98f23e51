// The poll loop in which oprofiled and operf run a recorder.
#pragma once

#include "libop/base/quantity.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>

namespace op {

/// What ends the loop's next wait, besides the recorder's own needs. An fd of -1 is ignored.
struct WakeOn {
    int signal_fd = -1;
    int other_fd = -1;
    Nanoseconds timeout = minute;
};

/// Calls `step`, waits, and lets `recorder` work, until `step` returns nothing. `step` is not told what ended
/// the wait, so it reads its fds without blocking. `recorder` has ready_fd(), poll_timeout() and work().
template <class AnyRecorder>
void run_recorder_loop(AnyRecorder& recorder, const std::function<std::optional<WakeOn>()>& step) {
    while (const std::optional<WakeOn> wake = step()) {
        std::array<pollfd, 3> fds{
            {{recorder.ready_fd(), POLLIN}, {wake->signal_fd, POLLIN}, {wake->other_fd, POLLIN}}};
        const auto timeout = static_cast<int>(wake->timeout / millisecond + 1);
        poll(fds.data(), fds.size(), std::min(recorder.poll_timeout(), timeout));
        recorder.work();
    }
}

}  // namespace op
