#include "daemon/foreground/repeat.h"

#include "daemon/process/child_process.h"
#include "daemon/process/signal_relay.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace op {
namespace {

/// Forks a process for each run, and forwards every signal to it. Its SignalRelay drops the duplicates.
class RunLauncher {
public:
    RunLauncher() {
        sigemptyset(&watched_);
        for (const int number : forwarded_signals()) {
            sigaddset(&watched_, number);
        }
        sigprocmask(SIG_BLOCK, &watched_, &original_mask_);
        const struct sigaction by_default{};  // If SIGCHLD is ignored, the kernel discards the exit status.
        sigaction(SIGCHLD, &by_default, &original_sigchld_);
    }

    /// As fork(). The child gets back the signal mask and actions that operf started with.
    pid_t fork_run() {
        const pid_t run = fork();
        if (run < 0) {
            throw os_error("cannot start the next run");
        }
        if (run == 0) {
            sigaction(SIGCHLD, &original_sigchld_, nullptr);
            sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
        }
        return run;
    }

    /// Returns its exit status, as a shell would give it.
    int wait_for(pid_t run) {
        int status = 0;
        while (waitpid(run, &status, WNOHANG) == 0) {
            if (const int number = sigwaitinfo(&watched_, nullptr); number > 0 && number != SIGCHLD) {
                note(number);
                kill(run, number);
            }
        }
        const timespec no_wait{};
        for (int number = 0; (number = sigtimedwait(&watched_, nullptr, &no_wait)) > 0;) {
            note(number);
        }
        return shell_status(status);
    }

    /// The signal that asked operf to end, or 0.
    [[nodiscard]] int interruption() const { return interruption_; }

private:
    void note(int number) {
        if (const Signal signal{number}; signal.asks_to_end() && !signal.is_ignored()) {
            interruption_ = number;
        }
    }

    sigset_t watched_{};
    sigset_t original_mask_{};
    struct sigaction original_sigchld_{};
    int interruption_ = 0;
};

/// Gives every run the same standard input.
class RepeatedInput {
public:
    RepeatedInput() : start_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {
        struct stat status{};
        if (fstat(STDIN_FILENO, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))) {
            // Two ways to detect a read, as either can fail: not every kernel reports reads of a pipe to
            // inotify, and the pipe may still be empty now.
            bytes_at_start_ = bytes_available();
            reads_.reset(inotify_init1(IN_CLOEXEC));
            inotify_add_watch(reads_.get(), "/proc/self/fd/0", IN_ACCESS);
        }
    }

    /// Throws if the last run consumed input from a pipe.
    void rewind() const {
        pollfd reads{reads_.get(), POLLIN};
        if (poll(&reads, 1, 0) > 0 || bytes_available() < bytes_at_start_) {
            throw Error("the command read from a pipe, so another run would not get the same input",
                        "Save the input, and redirect it from that file: operf --repeat=N COMMAND < FILE");
        }
        if (start_ >= 0) {
            lseek(STDIN_FILENO, start_, SEEK_SET);
        }
    }

private:
    static int bytes_available() {
        int bytes = 0;
        ioctl(STDIN_FILENO, FIONREAD, &bytes);
        return std::max(bytes, 0);
    }

    off_t start_;
    int bytes_at_start_ = 0;
    UniqueFd reads_;
};

}  // namespace

int profile_repeatedly(ForegroundOptions options, const Arguments& command, std::uint64_t runs) {
    RunLauncher launcher;
    const RepeatedInput input;
    options.settings.recorder.is_repeat = true;
    for (std::uint64_t run = 1;; ++run) {
        notice(fmt::format("run {} of {}", run, runs));
        const pid_t process = launcher.fork_run();
        if (process == 0) {
            return profile_command(options, command);
        }
        const int status = launcher.wait_for(process);
        if (run == runs) {
            return status;
        }
        if (status != 0 || launcher.interruption() != 0) {
            notice(fmt::format("stopped after run {} of {}, which {}", run, runs,
                               launcher.interruption() != 0 ? "was interrupted" : "failed"));
            return status != 0 ? status : 128 + launcher.interruption();
        }
        input.rewind();
        options.append = true;
    }
}

}  // namespace op
