#include "daemon/service/detach.h"

#include "libop/base/error.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <cstring>
#include <tuple>

namespace op {

Daemonizer::Daemonizer() {
    // A pipe or a lock of the caller's must not stay open for as long as the daemon lives.
    closefrom(STDERR_FILENO + 1);
    std::array<int, 2> ends{};
    const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        throw os_error("cannot start the daemon");
    }
    const UniqueFd waiting{ends[0]};
    ready_.reset(ends[1]);
    if (child == 0) {
        setsid();
        return;
    }
    ready_.reset();
    char byte = 0;
    if (TEMP_FAILURE_RETRY(read(waiting.get(), &byte, 1)) == 1) {
        _exit(0);
    }
    int status = 0;
    if (waitpid(child, &status, 0) == child && WIFSIGNALED(status)) {
        throw Error(std::string("the daemon died as it started: ") + strsignal(WTERMSIG(status)));
    }
    _exit(1);
}

void Daemonizer::complete(int log) {
    const UniqueFd dev_null{open("/dev/null", O_RDONLY | O_CLOEXEC)};
    dup2(dev_null.get(), STDIN_FILENO);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    std::ignore = chdir("/");
    const char byte = 1;
    std::ignore = write(ready_.get(), &byte, 1);
    ready_.reset();
}

}  // namespace op
