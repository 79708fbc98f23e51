#include "pp/view/guardian.h"

#include "libop/base/error.h"
#include "libop/base/tool.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

namespace op {

Guardian::Guardian(const std::function<int(int gone)>& work) {
    std::array<int, 2> ends{};
    child_ = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
    if (child_ < 0) {
        throw os_error("cannot start a process");
    }
    const UniqueFd gone{ends[0]};
    alive_.reset(ends[1]);
    if (child_ != 0) {
        return;
    }
    alive_.reset();
    setpgid(0, 0);  // Out of reach of the terminal's signals, and of those for our job.
    for (const int number : {SIGHUP, SIGTERM, SIGTTOU, SIGPIPE}) {
        std::signal(number, SIG_IGN);
    }
    try {
        _exit(work(gone.get()));
    } catch (const std::exception& error) {
        report_error(error);
        _exit(1);
    }
}

Guardian::~Guardian() {
    alive_.reset();
    TEMP_FAILURE_RETRY(waitpid(child_, nullptr, 0));
}

void Guardian::dismiss() const {
    kill(child_, SIGKILL);
}

void Guardian::wait_until_gone(int gone) {
    pollfd event{.fd = gone, .events = POLLIN};
    TEMP_FAILURE_RETRY(poll(&event, 1, -1));
}

}  // namespace op
