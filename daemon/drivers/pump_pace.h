// How soon the rings are read again, if none of them asks for it. Waking is most of an idle daemon's cost.
#pragma once

#include "libop/base/clock.h"

#include <algorithm>

namespace op {

class PumpPace {
public:
    /// Longer than a window, whose end has the rings read anyway.
    static constexpr Nanoseconds idle_pause = 10 * second;

    void note_pass(Nanoseconds now, std::size_t samples, bool had_changes) {
        // The pace stays busy from 200 samples a second.
        constexpr Nanoseconds earned_by_a_sample = 5 * millisecond;
        busy_until_ =
            std::min(now + second, std::max(busy_until_, last_pass_) + samples * earned_by_a_sample);
        quick_until_ = had_changes ? now + 60 * millisecond : quick_until_;
        last_pass_ = now;
    }

    void expect_samples(Nanoseconds now) { busy_until_ = now + second; }

    /// Short after a change, so that a new image is copied before its short-lived program is replaced. While
    /// samples come, short enough to redraw the periods.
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
