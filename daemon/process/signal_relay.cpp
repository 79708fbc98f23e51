#include "daemon/process/signal_relay.h"

#include <poll.h>

#include <algorithm>
#include <csignal>

namespace op {
namespace {

/// How long a signal is held to see if others get it too. `timeout` signals its child and then the group,
/// and systemd signals one process after another.
constexpr Nanoseconds max_delivery_gap = 100 * millisecond;

}  // namespace

std::vector<int> forwarded_signals() {
    std::vector<int> numbers{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
    for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) {
        numbers.push_back(number);
    }
    return numbers;
}

SignalRelay::SignalRelay(ChildProcess& command) : command_(&command), signals_(forwarded_signals()) {}

void SignalRelay::poll_witnesses() {
    polled_at_ = monotonic_now();
    group_witness_.update();
    service_witness_.update();
}

void SignalRelay::add(const Signal& signal) {
    // Like the kernel, keep only one pending signal of each standard kind.
    const bool is_pending =
        signal.number < SIGRTMIN &&
        std::ranges::any_of(
            held_, [&](const HeldSignal& earlier) { return earlier.signal.number == signal.number; });
    if (signal.number != SIGCHLD && !is_pending) {
        held_.push_back({signal, monotonic_now()});
        poll_witnesses();
    }
}

bool SignalRelay::reached_command(const HeldSignal& held) const {
    const auto was_seen_by = [&](const SignalWitness& witness) {
        return witness.has_seen(held.signal.number, held.since - max_delivery_gap);
    };
    const bool went_to_group =
        group_witness_.works() ? was_seen_by(group_witness_) : held.signal.from_terminal;
    return was_seen_by(service_witness_) || (went_to_group && getpgid(command_->pid()) == getpgrp());
}

Nanoseconds SignalRelay::work(const std::function<void(const Signal&)>& observe) {
    while (const std::optional<Signal> signal = signals_.take()) {
        if (observe) {
            observe(*signal);
        }
        add(*signal);
    }
    const Nanoseconds now = monotonic_now();
    const auto is_due = [&] { return !held_.empty() && held_.front().since + max_delivery_gap <= now; };
    // Also once a second, or a signal sent to a witness alone would cancel one sent to us much later.
    if (is_due() || now >= polled_at_ + second) {
        poll_witnesses();
    }
    for (; is_due(); held_.pop_front()) {
        if (!command_->is_reaped() && !reached_command(held_.front())) {
            kill(command_->pid(), held_.front().signal.number);
        }
    }
    return held_.empty() ? second : held_.front().since + max_delivery_gap - now;
}

void SignalRelay::wait_for_command() {
    for (Nanoseconds wait = work(); !command_->reap(false); wait = work()) {
        pollfd ready{signals_.fd(), POLLIN};
        poll(&ready, 1, static_cast<int>(wait / millisecond + 1));
    }
}

}  // namespace op
