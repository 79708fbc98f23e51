// --on-overflow=block: decides when the profiled tasks must wait for the recorder.
//
// Records can be lost in two places. The rings overflow if the pump stops, so each pass over them buys the
// tasks only a little more time. The backlog overflows if the pipeline stops, so a long one buys them none.
#pragma once

#include "daemon/drivers/driver.h"
#include "daemon/lossless/watchdog_link.h"

namespace op {

/// What the pipeline has left waiting since the pass before.
struct Arrears {
    std::size_t samples = 0;
    std::size_t changes = 0;
    Nanoseconds age = 0;  ///< Of the first of those samples.
};

/// Not synchronized.
class OverflowBrake {
public:
    /// Throws if the target cannot be paused.
    explicit OverflowBrake(const Target& target) : watchdog_(target) {}

    /// Gives the driver's stacks room for what arrives until a pause takes hold. `driver` must outlive any
    /// further call.
    void fit_to(Driver& driver, std::size_t most_samples, std::size_t most_changes);

    /// How many samples can arrive after the backlog is found too long.
    [[nodiscard]] std::size_t samples_in_flight() const { return samples_in_flight_; }
    /// The most time between two passes.
    [[nodiscard]] Nanoseconds beat() const { return engaged_ ? std::max(leash_ / 4, millisecond) : second; }

    /// It is off at first. When it has been turned off, the tasks are thawed.
    void set_engaged(bool on);

    /// After each pass, which began at that monotonic time. Counts the pauses since the last.
    void note_pass(Nanoseconds began, const Arrears& arrears, Counters& counters);

private:
    [[nodiscard]] bool is_behind(const Arrears& arrears) const;

    WatchdogLink watchdog_;
    const StackStore* stacks_ = nullptr;
    Arrears most_;
    std::size_t most_chunks_ = 0;
    std::size_t samples_in_flight_ = 0;
    Nanoseconds leash_ = 0;  ///< How long the tasks may run on after a pass.
    bool engaged_ = false;
    bool behind_ = false;
    Nanoseconds counted_time_ = 0;
    std::uint64_t counted_pauses_ = 0;
};

}  // namespace op
