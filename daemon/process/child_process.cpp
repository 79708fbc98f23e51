#include "daemon/process/child_process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <tuple>

namespace op {
namespace {

[[noreturn]] void exec_when_released(int channel, Arguments command) {
    std::vector<char*> argv;
    for (std::string& word : command) {
        argv.push_back(word.data());
    }
    argv.push_back(nullptr);
    char go = 0;
    if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) == 1) {
        execvp(argv[0], argv.data());
        const int reason = errno;
        send(channel, &reason, sizeof reason, MSG_NOSIGNAL);
    }
    _exit(127);
}

Nanoseconds to_nanoseconds(const timeval& time) {
    return static_cast<Nanoseconds>(time.tv_sec) * second +
           static_cast<Nanoseconds>(time.tv_usec) * microsecond;
}

}  // namespace

void reserve_standard_fds() {
    UniqueFd placeholder{open("/dev/null", O_RDWR | O_CLOEXEC)};
    while (placeholder && placeholder.get() <= STDERR_FILENO) {
        placeholder.release();
        placeholder.reset(open("/dev/null", O_RDWR | O_CLOEXEC));
    }
}

ChildProcess::ChildProcess(const Arguments& command, const std::vector<ChildStep>& steps) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw os_error("cannot start " + command.front());
    }
    channel_.reset(ends[0]);
    UniqueFd child_end{ends[1]};
    pid_ = fork();
    if (pid_ == 0) {
        channel_.reset();
        for (const ChildStep& step : steps) {
            const int reason = step.run();
            send(child_end.get(), &reason, sizeof reason, MSG_NOSIGNAL);
            if (reason != 0) {
                _exit(127);
            }
        }
        exec_when_released(child_end.get(), command);
    }
    if (pid_ < 0) {
        throw os_error("cannot start " + command.front());
    }
    std::ignore = std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, the kernel discards the exit status.
    child_end.reset();
    for (const ChildStep& step : steps) {
        if (int reason = 0;
            TEMP_FAILURE_RETRY(read(channel_.get(), &reason, sizeof reason)) > 0 && reason != 0) {
            channel_.reset();
            reap(true);
            throw os_error(step.failure, reason, step.cure);
        }
    }
}

ChildProcess::~ChildProcess() {
    if (channel_) {
        channel_.reset();
        reap(true);
    }
}

int ChildProcess::release() {
    const UniqueFd channel = std::move(channel_);
    const char go = 1;
    send(channel.get(), &go, 1, MSG_NOSIGNAL);
    int reason = 0;
    return TEMP_FAILURE_RETRY(read(channel.get(), &reason, sizeof reason)) == sizeof reason ? reason : 0;
}

bool ChildProcess::reap(bool block) {
    int status = 0;
    rusage usage{};
    if (!wait_status_ && TEMP_FAILURE_RETRY(wait4(pid_, &status, block ? 0 : WNOHANG, &usage)) == pid_) {
        wait_status_ = status;
        cpu_time_ = {to_nanoseconds(usage.ru_utime), to_nanoseconds(usage.ru_stime)};
    }
    return wait_status_.has_value();
}

int shell_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int report_failed_exec(ChildProcess& child, const std::string& program, int reason) {
    child.reap(true);
    report_error(os_error("cannot run " + program, reason,
                          reason == ENOENT
                              ? "Check its name and PATH; write ./NAME for a program in this folder."
                              : "Check that it is a program, and that you may execute it."));
    return reason == ENOENT ? 127 : 126;
}

}  // namespace op
