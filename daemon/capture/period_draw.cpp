#include "daemon/capture/period_draw.h"

#include <utility>

namespace op {
namespace {

// Periods are even multiples of one step, so that weights, halves included, store in a byte or so.
constexpr std::uint64_t nominal_steps = 1000;
constexpr std::uint64_t least_swing = 5;  // In pairs of steps.
constexpr std::uint64_t most_swing = 20;

constexpr std::uint64_t least_samples_between = 100;
constexpr Nanoseconds least_time_between = 100 * millisecond;

/// Odd, so that no period is round.
std::uint64_t step_of(std::uint64_t nominal) {
    return (nominal / nominal_steps) | 1U;
}

std::uint64_t steps_in(std::uint64_t nominal) {
    return (nominal / step_of(nominal) + 1) & ~std::uint64_t{1};
}

}  // namespace

std::uint64_t unround_period(std::uint64_t nominal) {
    return step_of(nominal) * (steps_in(nominal) - 14);
}

PeriodDraw::PeriodDraw(std::uint64_t nominal, std::uint32_t seed)
    : nominal_(nominal), random_(seed), period_(unround_period(nominal)), previous_period_(period_) {}

bool PeriodDraw::is_due(Nanoseconds now) const {
    return samples_since_change_ >= least_samples_between && now >= changed_at_ + least_time_between;
}

std::uint64_t PeriodDraw::draw() {
    if (last_swing_ != 0) {
        return step_of(nominal_) * (steps_in(nominal_) - 2 * std::exchange(last_swing_, 0));
    }
    last_swing_ = std::uniform_int_distribution(least_swing, most_swing)(random_);
    return step_of(nominal_) * (steps_in(nominal_) + 2 * last_swing_);
}

void PeriodDraw::took_effect(std::uint64_t period, Nanoseconds time) {
    previous_period_ = std::exchange(period_, period);
    changed_at_ = time;
    owed_ += previous_period_ / 2;
    samples_since_change_ = 0;
}

std::uint64_t PeriodDraw::weigh(Nanoseconds sample_time) {
    if (sample_time < changed_at_) {
        return previous_period_;
    }
    ++samples_since_change_;
    return period_ + std::exchange(owed_, 0);
}

}  // namespace op
