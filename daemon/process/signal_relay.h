// Passes the signals that a wrapper such as operf gets on to its command, unless the command got them too.
#pragma once

#include "daemon/process/child_process.h"
#include "daemon/process/signal_witness.h"
#include "daemon/process/signals.h"

#include <deque>

namespace op {

/// Those that are passed on, and SIGCHLD.
[[nodiscard]] std::vector<int> wrapper_signals();

class SignalRelay {
public:
    /// Blocks wrapper_signals(). Make it before any thread is started.
    explicit SignalRelay(ChildProcess& command);

    [[nodiscard]] const SignalQueue& signals() const { return signals_; }

    /// Takes any signal from signals().
    void add(const Signal& signal);
    /// Passes on those that are due, and returns how soon to call it again.
    Nanoseconds work();

    /// For a caller that has nothing else to do until the command ends.
    void wait_for_command();

private:
    struct Waiting {
        Signal signal;
        Nanoseconds since = 0;
    };

    void ask_witnesses();
    [[nodiscard]] bool reached_command(const Waiting& waiting) const;

    ChildProcess* command_;
    SignalQueue signals_;
    SignalWitness group_witness_{SignalWitness::Group::ours};
    SignalWitness service_witness_{SignalWitness::Group::its_own};
    Nanoseconds asked_at_ = 0;
    std::deque<Waiting> waiting_;
};

}  // namespace op
