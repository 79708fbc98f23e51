// As it exits, a child closes every file that it inherited, and that blocks if one is on a hung FUSE file
// system. So the child closes its pipe first, and the parent does not wait long for the exit.
#include "libop/symbols/bounded_child.h"

#include "libop/base/file_io.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <thread>
#include <vector>

namespace op {
namespace {

/// Marks the reply as complete. We cannot use the exit status, which is lost if SIGCHLD is ignored.
constexpr char end_mark = '\0';

int reply_pipe = -1;  ///< Set only in the child.

/// Also a signal handler.
[[noreturn]] void close_pipe_and_exit(int status) {
    close(reply_pipe);
    _exit(status);
}

void limit_child(Nanoseconds cpu_time) {
    prctl(PR_SET_DUMPABLE, 0);
    for (const int number : {SIGSEGV, SIGBUS, SIGABRT}) {
        static_cast<void>(std::signal(number, close_pipe_and_exit));
    }
    static_cast<void>(std::signal(SIGPROF, SIG_DFL));  // ThreadSanitizer would put a handler off for ever.
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    const itimerval limit{.it_value{.tv_sec = static_cast<time_t>(cpu_time / second),
                                    .tv_usec = static_cast<suseconds_t>(cpu_time % second / microsecond)}};
    setitimer(ITIMER_PROF, &limit, nullptr);
}

[[noreturn]] void answer_and_exit(const std::function<std::string()>& work) {
    try {
        write_all(reply_pipe, work() + end_mark, "a pipe");
    } catch (...) {
        close_pipe_and_exit(1);
    }
    close_pipe_and_exit(0);
}

/// A child that is slow to exit is left for a later call.
void reap(pid_t child) {
    static std::vector<pid_t> exiting;
    const auto is_reaped = [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; };
    std::erase_if(exiting, is_reaped);
    for (const Nanoseconds deadline = monotonic_now() + 200 * millisecond; !is_reaped(child);) {
        if (monotonic_now() > deadline) {
            exiting.push_back(child);
            return;
        }
        std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
}

}  // namespace

std::optional<std::string> run_in_bounded_child(const std::function<std::string()>& work,
                                                Nanoseconds cpu_time) {
    // One child at a time. Otherwise one could inherit another's pipe, and many could hit RLIMIT_NPROC.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        return std::nullopt;
    }
    UniqueFd reader{ends[0]};
    UniqueFd writer{ends[1]};
    const pid_t child = fork();
    if (child < 0) {
        return std::nullopt;
    }
    if (child == 0) {
        reader.reset();
        reply_pipe = writer.get();
        limit_child(cpu_time);
        answer_and_exit(work);
    }
    writer.reset();
    std::optional<std::string> answer = read_all(reader.get());
    reader.reset();
    reap(child);
    if (!answer || !answer->ends_with(end_mark)) {
        return std::nullopt;
    }
    answer->pop_back();
    return answer;
}

}  // namespace op
