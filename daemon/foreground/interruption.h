// Whether operf should end its recording early, because of a signal, a broken stream or --duration.
#pragma once

#include "daemon/process/signals.h"
#include "libop/base/clock.h"
#include "libop/stream/stream_writer.h"

namespace op {

class Interruption {
public:
    /// `stream` is null when recording into a directory. Both must outlive this.
    Interruption(const SignalQueue& signals, StreamWriter* stream) : signals_(&signals), stream_(stream) {}

    [[nodiscard]] int signal_fd() const { return signals_->fd(); }
    [[nodiscard]] bool is_stream_broken() const { return stream_ != nullptr && stream_->is_broken(); }

    void end_after(Nanoseconds duration);
    /// At most a minute, which is as long as anything waits.
    [[nodiscard]] Nanoseconds time_left() const;
    [[nodiscard]] bool is_time_up() const { return time_left() == 0; }

    /// Takes the queued signals, and returns whether to end.
    [[nodiscard]] bool check();

    /// For a signal that the caller has taken from the queue itself.
    void note(const Signal& signal);

    /// Call it when the command has exited. One that carried on after a Ctrl-C or a SIGHUP was not
    /// interrupted.
    void forget_if_survived(int exit_status);

private:
    const SignalQueue* signals_;
    StreamWriter* stream_;
    Nanoseconds deadline_ = UINT64_MAX;
    Nanoseconds signalled_at_ = 0;
    bool had_sigterm_ = false;
};

}  // namespace op
