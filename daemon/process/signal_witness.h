// An idle child that shows which signals were sent to more than this process.
//
// A signal does not say whether it went to one process, to the process group, or to a whole service. The
// witness has our signals blocked, so any that it is sent stays pending, where /proc shows it. It runs
// cat, so that `kill $(pidof operf)` does not signal it.
#pragma once

#include "libop/base/clock.h"
#include "libop/base/unique_fd.h"

#include <map>
#include <string>

namespace op {

class SignalWitness {
public:
    enum class Group : std::uint8_t { ours, separate };

    /// The signals to watch for are blocked already.
    explicit SignalWitness(Group group) : group_(group) { replace(); }
    ~SignalWitness();
    SignalWitness(const SignalWitness&) = delete;
    SignalWitness& operator=(const SignalWitness&) = delete;

    /// False if it could not be started, or there is no /proc.
    [[nodiscard]] bool works() const { return !status_path_.empty(); }

    /// Notes the signals that it has been sent since the last call.
    void update();
    [[nodiscard]] bool has_seen(int number, Nanoseconds since) const;

private:
    /// Pending signals cannot be cleared from outside, so this starts a new witness.
    void replace();

    Group group_;
    int pid_ = 0;
    std::string status_path_;
    UniqueFd input_;  ///< The witness reads until this is closed, so it cannot outlive us.
    std::map<int, Nanoseconds> seen_at_;
};

}  // namespace op
