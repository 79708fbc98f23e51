// Times the stops of one perf event on one CPU. Past the kernel's limit of interrupts, it stops until a tick.
#pragma once

#include "libop/base/clock.h"

#include <algorithm>
#include <utility>

namespace op {

class ThrottleMeter {
public:
    /// `last_sample_at` is the time of the sample before.
    void note_stop(Nanoseconds time, Nanoseconds last_sample_at) {
        stopped_at_ = time;
        interval_ = std::clamp<Nanoseconds>(time - std::min(time, last_sample_at), 1, tick());
    }

    /// Returns about how many samples were missed.
    std::uint64_t note_restart(Nanoseconds time, Nanoseconds last_sample_at) {
        const Nanoseconds start = std::exchange(stopped_at_, 0);
        // The sample that stopped it comes next, unless that was of a task that is not profiled.
        if (start == 0 || last_sample_at < start) {
            return 0;
        }
        // Only a CPU that is busy has ticks.
        const Nanoseconds length = std::min(time - std::min(time, start), tick());
        total_ += length;
        return std::max<std::uint64_t>(length / interval_, 1);
    }

    [[nodiscard]] Nanoseconds total() const { return total_; }

private:
    static Nanoseconds tick() {
        static const Nanoseconds length = [] {
            timespec resolution{};
            clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
            return static_cast<Nanoseconds>(resolution.tv_nsec);
        }();
        return length;
    }

    Nanoseconds stopped_at_ = 0;
    Nanoseconds interval_ = 1;
    Nanoseconds total_ = 0;
};

}  // namespace op
