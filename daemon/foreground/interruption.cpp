#include "daemon/foreground/interruption.h"

#include "libop/base/quantity.h"

#include <algorithm>
#include <csignal>

namespace op {

void Interruption::end_after(Nanoseconds duration) {
    const Nanoseconds now = monotonic_now();
    deadline_ = now + std::min(duration, UINT64_MAX - now);
}

Nanoseconds Interruption::time_left() const {
    return std::min(deadline_ - std::min(deadline_, monotonic_now()), minute);
}

bool Interruption::check() {
    while (const std::optional<Signal> signal = signals_->take()) {
        note(*signal);
    }
    return signalled_at_ != 0 || is_stream_broken() || is_time_up();
}

void Interruption::note(const Signal& signal) {
    if (!signal.asks_to_end() || (signal.number == SIGHUP && signal.is_ignored())) {  // As under nohup.
        return;
    }
    signalled_at_ = monotonic_now();
    had_sigterm_ |= signal.number == SIGTERM;
    if (stream_ != nullptr) {
        stream_->expect_end();
    }
}

void Interruption::forget_if_survived(int exit_status) {
    if (!had_sigterm_ && exit_status == 0 && monotonic_now() > signalled_at_ + second / 2) {
        signalled_at_ = 0;
    }
}

}  // namespace op
