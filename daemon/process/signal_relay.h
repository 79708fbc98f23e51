// Forwards signals from operf or ocount to its command, unless the command was sent them too.
#pragma once

#include "daemon/process/child_process.h"
#include "daemon/process/signal_witness.h"
#include "daemon/process/signals.h"

#include <deque>
#include <functional>

namespace op {

/// The signals that are forwarded, and SIGCHLD.
[[nodiscard]] std::vector<int> forwarded_signals();

class SignalRelay {
public:
    /// Blocks forwarded_signals(). Make it before any thread is started.
    explicit SignalRelay(ChildProcess& command);

    [[nodiscard]] const SignalQueue& signals() const { return signals_; }

    /// Takes the queued signals, shows each to `observe`, and forwards those that are due. Returns how soon
    /// to call it again.
    Nanoseconds work(const std::function<void(const Signal&)>& observe = {});

    /// For a caller that has nothing else to do until the command ends.
    void wait_for_command();

private:
    struct HeldSignal {
        Signal signal;
        Nanoseconds since = 0;
    };

    void add(const Signal& signal);
    void poll_witnesses();
    [[nodiscard]] bool reached_command(const HeldSignal& held) const;

    ChildProcess* command_;
    SignalQueue signals_;
    SignalWitness group_witness_{SignalWitness::Group::ours};
    SignalWitness service_witness_{SignalWitness::Group::separate};
    Nanoseconds polled_at_ = 0;
    std::deque<HeldSignal> held_;
};

}  // namespace op
