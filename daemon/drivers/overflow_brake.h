// --on-overflow=block: decides when the profiled tasks must wait for the recorder.
//
// Records can be lost in two places. The rings overflow if the pump stalls, so each pass lets the tasks run
// only a little longer. The backlog overflows if the pipeline stalls, so a long one pauses them at once.
#pragma once

#include "daemon/drivers/driver.h"
#include "daemon/lossless/watchdog_link.h"

namespace op {

/// The records that the pipeline has not yet taken.
struct Backlog {
    std::size_t samples = 0;
    std::size_t changes = 0;
    Nanoseconds age = 0;  ///< Of the oldest sample.
};

/// Not synchronized.
class OverflowBrake {
public:
    /// Throws if the target cannot be paused.
    explicit OverflowBrake(const Target& target) : watchdog_(target) {}

    /// Sets the limits, and enlarges the driver's stack budget for what arrives before a pause takes effect.
    /// `driver` must outlive any further call.
    void configure(Driver& driver, std::size_t max_samples, std::size_t max_changes);

    /// How many samples can arrive after the backlog is found too long.
    [[nodiscard]] std::size_t samples_in_flight() const { return samples_in_flight_; }
    /// The longest that the pump may wait between passes.
    [[nodiscard]] Nanoseconds max_pass_interval() const {
        return enabled_ ? std::max(max_run_time_ / 4, millisecond) : second;
    }

    /// It starts disabled. Disabling it returns once the tasks are thawed.
    void set_enabled(bool on);

    /// Call it after each pass, which `began` at that monotonic time. Adds new pauses to `counters`.
    void note_pass(Nanoseconds began, const Backlog& backlog, Counters& counters);

private:
    [[nodiscard]] bool is_behind(const Backlog& backlog) const;

    WatchdogLink watchdog_;
    const StackStore* stacks_ = nullptr;
    Backlog limits_;
    std::size_t max_chunks_ = 0;
    std::size_t samples_in_flight_ = 0;
    Nanoseconds max_run_time_ = 0;  ///< How long the tasks may run on after a pass.
    bool enabled_ = false;
    bool behind_ = false;
    Nanoseconds counted_time_ = 0;
    std::uint64_t counted_pauses_ = 0;
};

}  // namespace op
