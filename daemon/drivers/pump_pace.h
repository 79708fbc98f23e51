// How long RingPump sleeps if no ring wakes it. Wake-ups are most of an idle daemon's cost.
#pragma once

#include "libop/base/clock.h"

#include <algorithm>

namespace op {

class PumpPace {
public:
    /// The recorder reads the rings itself at the end of each one-second window.
    static constexpr Nanoseconds idle_pause = 10 * second;

    void note_pass(Nanoseconds now, std::size_t samples, bool had_changes) {
        // So 200 samples a second, or more, keep it busy.
        constexpr Nanoseconds busy_time_per_sample = 5 * millisecond;
        busy_until_ =
            std::min(now + second, std::max(busy_until_, last_pass_) + samples * busy_time_per_sample);
        quick_until_ = had_changes ? now + 60 * millisecond : quick_until_;
        last_pass_ = now;
    }

    void expect_samples(Nanoseconds now) { busy_until_ = now + second; }

    /// Short after a task or mapping record, so that a new image is copied before its short-lived program is
    /// replaced. While samples come, short enough to vary the sampling periods.
    [[nodiscard]] Nanoseconds pause() const {
        if (last_pass_ < quick_until_) {
            return 15 * millisecond;
        }
        return last_pass_ < busy_until_ ? 100 * millisecond : idle_pause;
    }

private:
    Nanoseconds last_pass_ = 0;
    Nanoseconds busy_until_ = 0;
    Nanoseconds quick_until_ = 0;
};

}  // namespace op
