// An idle child that shows which signals were sent to more than this process.
//
// A signal does not say whether it went to one process, to the process group, or to a whole service. The
// witness has our signals blocked, so any that it is sent stays pending, where /proc shows it. It is another
// program, so that `kill $(pidof operf)` passes it by.
#pragma once

#include "libop/base/clock.h"
#include "libop/base/unique_fd.h"

#include <map>
#include <string>

namespace op {

class SignalWitness {
public:
    enum class Group : std::uint8_t { ours, its_own };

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
    /// Pending signals stay so, and the only way to clear them is a new process.
    void replace();

    Group group_;
    int pid_ = 0;
    std::string status_path_;
    UniqueFd input_;  ///< It reads until this is closed, and so cannot outlive us.
    std::map<int, Nanoseconds> seen_at_;
};

}  // namespace op
