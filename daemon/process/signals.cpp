#include "daemon/process/signals.h"

#include "libop/base/error.h"

#include <sys/signalfd.h>

#include <tuple>

namespace op {

bool Signal::is_ignored() const {
    struct sigaction action{};
    return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

SignalQueue::SignalQueue(const std::vector<int>& signals) {
    sigset_t set;
    sigemptyset(&set);
    for (const int number : signals) {
        sigaddset(&set, number);
    }
    sigprocmask(SIG_BLOCK, &set, nullptr);  // A blocked signal is queued even if it is also ignored.
    fd_.reset(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!fd_) {
        throw os_error("cannot wait for signals");
    }
    // A closed pipe or a file size limit must come as a failed write, not as the end of the recording.
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    std::ignore = std::signal(SIGXFSZ, SIG_IGN);
}

std::optional<Signal> SignalQueue::take() const {
    signalfd_siginfo info{};
    if (read(fd(), &info, sizeof info) != sizeof info) {
        return std::nullopt;
    }
    return Signal{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL};
}

}  // namespace op
