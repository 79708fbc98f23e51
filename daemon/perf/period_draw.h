// One perf event's period on one CPU, varied as module/opkin_period.h explains.
#pragma once

#include "libop/base/clock.h"

#include <random>

namespace op {

class PeriodDraw {
public:
    /// The event was opened with opkin_initial_period(nominal).
    PeriodDraw(std::uint64_t nominal, std::uint32_t seed);

    [[nodiscard]] bool is_due(Nanoseconds now) const;

    /// Picks the next period. Once the kernel has accepted it, call took_effect().
    [[nodiscard]] std::uint64_t draw();
    void took_effect(std::uint64_t period, Nanoseconds time);

    /// A sample's weight. The kernel's own figure is no use: for a clock it is always the first period.
    [[nodiscard]] std::uint64_t weigh(Nanoseconds sample_time);

private:
    std::uint64_t nominal_;
    std::minstd_rand random_;
    std::int64_t swing_ = 0;
    std::uint64_t period_;
    std::uint64_t previous_period_;
    Nanoseconds changed_at_ = 0;
    std::uint64_t extra_weight_ = 0;  ///< For the partial period that a change discards.
    std::uint64_t samples_since_change_ = 0;
};

}  // namespace op
