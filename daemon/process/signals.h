// Signals through a signalfd, so that a poll loop can wait for them with everything else.
#pragma once

#include "libop/base/unique_fd.h"

#include <algorithm>
#include <csignal>
#include <optional>
#include <vector>

namespace op {

/// The signals that people send to end a program.
inline const std::vector<int> termination_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

struct Signal {
    int number = 0;
    bool from_terminal = false;  ///< If so, the whole foreground process group got it.

    [[nodiscard]] bool asks_to_end() const { return std::ranges::count(termination_signals, number) != 0; }
    /// Whether its action in this process is SIG_IGN. A SignalQueue gets it all the same.
    [[nodiscard]] bool is_ignored() const;
};

/// Blocks the signals. Make it before starting a thread, and after forking a child that needs them unblocked.
class SignalQueue {
public:
    explicit SignalQueue(const std::vector<int>& signals);

    [[nodiscard]] int fd() const { return fd_.get(); }
    [[nodiscard]] std::optional<Signal> take() const;

private:
    UniqueFd fd_;
};

}  // namespace op
