// Varies an event's period, so that sampling cannot lock on to a program's own rhythm.
//
// A period 1% to 4% off the nominal one drifts through any cycle of about that length several times in
// a hundred samples. Draws alternate above and below, which keeps the rate true even in a short run.
//
// A redraw throws away the part of a period that had run: half of one, on average. So there are at
// least a hundred samples between redraws, however rarely the target runs, and the first sample after
// one carries that half as extra weight.
#pragma once

#include "libop/base/clock.h"

#include <random>

namespace op {

/// For events that cannot be redrawn.
[[nodiscard]] std::uint64_t unround_period(std::uint64_t nominal);

/// For one event on one CPU.
class PeriodDraw {
public:
    PeriodDraw(std::uint64_t nominal, std::uint32_t seed);

    [[nodiscard]] bool is_due(Nanoseconds now) const;

    /// The next period. Once the kernel has it, call took_effect().
    [[nodiscard]] std::uint64_t draw();
    void took_effect(std::uint64_t period, Nanoseconds time);

    /// The events that a sample stands for. The kernel goes on reporting the first period for a clock.
    [[nodiscard]] std::uint64_t weigh(Nanoseconds sample_time);

private:
    std::uint64_t nominal_;
    std::minstd_rand random_;
    std::uint64_t last_swing_ = 0;  ///< Of a draw above nominal that awaits its twin below.
    std::uint64_t period_;
    std::uint64_t previous_period_;
    Nanoseconds changed_at_ = 0;
    std::uint64_t owed_ = 0;
    std::uint64_t samples_since_change_ = 0;
};

}  // namespace op
