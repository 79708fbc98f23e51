// Passes the signals that a wrapper such as operf gets on to its command, unless the command got them too.
//
// A signal does not say whether it was sent to one process, to the process group, or to a whole service.
// So a second child, the witness, sits beside the command with those signals blocked: what is pending there
// was not for us alone. It is another program, so that `kill $(pidof operf)` passes it by.
#pragma once

#include "daemon/control/child_process.h"
#include "daemon/control/signals.h"

#include <deque>
#include <map>

namespace op {

class SignalRelay {
public:
    /// Blocks the signals to pass on, and SIGCHLD. Make it before any thread is started.
    explicit SignalRelay(ChildProcess& command);
    ~SignalRelay();
    SignalRelay(const SignalRelay&) = delete;
    SignalRelay& operator=(const SignalRelay&) = delete;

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

    /// Pending signals stay so, and the only way to clear them is a new witness.
    void replace_witness();
    void ask_witness();
    [[nodiscard]] bool reached_command(const Waiting& waiting) const;

    ChildProcess* command_;
    SignalQueue signals_;
    UniqueFd witness_input_;  ///< The witness reads until this is closed, and so cannot outlive us.
    int witness_ = 0;
    Nanoseconds asked_at_ = 0;
    std::map<int, Nanoseconds> witnessed_at_;
    std::deque<Waiting> waiting_;
};

}  // namespace op
