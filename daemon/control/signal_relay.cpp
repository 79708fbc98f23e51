#include "daemon/control/signal_relay.h"

#include "daemon/track/proc_scan.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

namespace op {
namespace {

/// `timeout` signals its child and then the group, and systemd one process after another.
constexpr Nanoseconds max_delivery_gap = 100 * millisecond;

/// A bit for each, with the lowest for signal 1.
std::uint64_t pending_signals(int pid) {
    constexpr std::string_view key = "\nShdPnd:\t";
    const std::string status =
        pid != 0 && proc_shows_our_pids() ? read_file(fmt::format("/proc/{}/status", pid)).value_or("") : "";
    const std::size_t line = status.find(key);
    return line == std::string::npos ? 0 : parse_number(status.substr(line + key.size(), 16), 16).value_or(0);
}

/// Returns its pid, or 0. It inherits our blocked signals.
int start_witness(int input) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO);
    std::string name = "cat";
    const std::array<char*, 2> words{name.data(), nullptr};
    int pid = 0;
    const int failure = posix_spawn(&pid, "/bin/cat", &files, nullptr, words.data(), &words.back());
    posix_spawn_file_actions_destroy(&files);
    return failure == 0 ? pid : 0;
}

void end_witness(int pid) {
    if (pid != 0) {
        kill(pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
    }
}

}  // namespace

SignalRelay::SignalRelay(ChildProcess& command)
    : command_(&command), signals_{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD} {
    replace_witness();
}

SignalRelay::~SignalRelay() {
    end_witness(witness_);
}

void SignalRelay::replace_witness() {
    std::array<int, 2> ends{-1, -1};
    const bool has_pipe = pipe2(ends.data(), O_CLOEXEC) == 0;
    const UniqueFd read_end{ends[0]};
    // The two overlap, so that no signal falls between them.
    const int old = std::exchange(witness_, has_pipe ? start_witness(read_end.get()) : 0);
    int number = 1;
    for (std::uint64_t pending = pending_signals(old); pending != 0; pending >>= 1U, ++number) {
        if ((pending & 1U) != 0) {
            witnessed_at_[number] = monotonic_now();
        }
    }
    end_witness(old);
    witness_input_.reset(ends[1]);
}

void SignalRelay::ask_witness() {
    asked_at_ = monotonic_now();
    if (pending_signals(witness_) != 0) {
        replace_witness();
    }
}

void SignalRelay::add(const Signal& signal) {
    // Such as from `kill $(pidof operf)`, and again from the process of --repeat, which that found too.
    const bool is_echo = std::ranges::any_of(waiting_, [&](const Waiting& earlier) {
        return earlier.signal.number == signal.number && earlier.signal.sender != signal.sender;
    });
    if (signal.number != SIGCHLD && !is_echo) {
        waiting_.push_back({signal, monotonic_now()});
        ask_witness();
    }
}

bool SignalRelay::reached_command(const Waiting& waiting) const {
    if (getpgid(command_->pid()) != getpgrp()) {
        return false;
    }
    if (witness_ == 0 || !proc_shows_our_pids()) {
        return waiting.signal.from_terminal;
    }
    const auto witnessed = witnessed_at_.find(waiting.signal.number);
    return witnessed != witnessed_at_.end() && witnessed->second + max_delivery_gap >= waiting.since;
}

Nanoseconds SignalRelay::work() {
    const Nanoseconds now = monotonic_now();
    const auto is_due = [&] { return !waiting_.empty() && waiting_.front().since + max_delivery_gap <= now; };
    // Also now and then, or a signal to the witness alone would cancel one that comes much later.
    if (is_due() || now >= asked_at_ + second) {
        ask_witness();
    }
    for (; is_due(); waiting_.pop_front()) {
        if (!command_->is_reaped() && !reached_command(waiting_.front())) {
            kill(command_->pid(), waiting_.front().signal.number);
        }
    }
    return waiting_.empty() ? second : waiting_.front().since + max_delivery_gap - now;
}

void SignalRelay::wait_for_command() {
    for (Nanoseconds wait = work(); !command_->reap(false); wait = work()) {
        pollfd ready{signals_.fd(), POLLIN};
        poll(&ready, 1, static_cast<int>(wait / millisecond + 1));
        while (const std::optional<Signal> signal = signals_.take()) {
            add(*signal);
        }
    }
}

}  // namespace op
