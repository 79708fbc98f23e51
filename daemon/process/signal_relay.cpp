#include "daemon/process/signal_relay.h"

#include <poll.h>

#include <algorithm>
#include <csignal>

namespace op {
namespace {

/// `timeout` signals its child and then the group, and systemd one process after another.
constexpr Nanoseconds max_delivery_gap = 100 * millisecond;

}  // namespace

std::vector<int> wrapper_signals() {
    std::vector<int> numbers{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
    for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) {
        numbers.push_back(number);
    }
    return numbers;
}

SignalRelay::SignalRelay(ChildProcess& command) : command_(&command), signals_(wrapper_signals()) {}

void SignalRelay::ask_witnesses() {
    asked_at_ = monotonic_now();
    group_witness_.update();
    service_witness_.update();
}

void SignalRelay::add(const Signal& signal) {
    // Like the kernel, which keeps one pending signal of each standard kind.
    const bool is_pending =
        signal.number < SIGRTMIN &&
        std::ranges::any_of(
            waiting_, [&](const Waiting& earlier) { return earlier.signal.number == signal.number; });
    if (signal.number != SIGCHLD && !is_pending) {
        waiting_.push_back({signal, monotonic_now()});
        ask_witnesses();
    }
}

bool SignalRelay::reached_command(const Waiting& waiting) const {
    const auto was_seen_by = [&](const SignalWitness& witness) {
        return witness.has_seen(waiting.signal.number, waiting.since - max_delivery_gap);
    };
    const bool went_to_group =
        group_witness_.works() ? was_seen_by(group_witness_) : waiting.signal.from_terminal;
    return was_seen_by(service_witness_) || (went_to_group && getpgid(command_->pid()) == getpgrp());
}

Nanoseconds SignalRelay::work() {
    const Nanoseconds now = monotonic_now();
    const auto is_due = [&] { return !waiting_.empty() && waiting_.front().since + max_delivery_gap <= now; };
    // Also now and then, or a signal to a witness alone would cancel one that comes much later.
    if (is_due() || now >= asked_at_ + second) {
        ask_witnesses();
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
