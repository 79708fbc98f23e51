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

namespace op {
namespace {

/// Marks the reply as complete. We cannot use the exit status, which is lost if SIGCHLD is ignored.
constexpr char end_mark = '\0';

void limit_child(Nanoseconds cpu_time) {
    prctl(PR_SET_DUMPABLE, 0);
    for (const int number : {SIGPROF, SIGSEGV}) {
        static_cast<void>(std::signal(number, SIG_DFL));
    }
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    const itimerval limit{.it_value{.tv_sec = static_cast<time_t>(cpu_time / second),
                                    .tv_usec = static_cast<suseconds_t>(cpu_time % second / microsecond)}};
    setitimer(ITIMER_PROF, &limit, nullptr);
}

[[noreturn]] void answer_and_exit(const std::function<std::string()>& work, int pipe) {
    try {
        write_all(pipe, work() + end_mark, "a pipe");
    } catch (...) {
        _exit(1);
    }
    _exit(0);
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
        limit_child(cpu_time);
        answer_and_exit(work, writer.get());
    }
    writer.reset();
    std::optional<std::string> answer = read_all(reader.get());
    reader.reset();
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    if (!answer || !answer->ends_with(end_mark)) {
        return std::nullopt;
    }
    answer->pop_back();
    return answer;
}

}  // namespace op
