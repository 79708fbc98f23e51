// One perf event's period on one CPU, varied as module/opkin_period.h explains.
#pragma once

#include "libop/base/clock.h"

#include <random>

namespace op {

class PeriodDraw {
public:
    /// The event was opened with opkin_unround_period(nominal).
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
    std::int64_t swing_ = 0;
    std::uint64_t period_;
    std::uint64_t previous_period_;
    Nanoseconds changed_at_ = 0;
    std::uint64_t owed_ = 0;
    std::uint64_t samples_since_change_ = 0;
};

}  // namespace op
