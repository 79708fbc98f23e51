#include "daemon/perf/period_draw.h"

#include "module/opkin_period.h"

#include <utility>

namespace op {

PeriodDraw::PeriodDraw(std::uint64_t nominal, std::uint32_t seed)
    : nominal_(nominal), random_(seed), period_(opkin_initial_period(nominal)), previous_period_(period_) {}

bool PeriodDraw::is_due(Nanoseconds now) const {
    return samples_since_change_ >= OPKIN_REDRAW_SAMPLES &&
           now >= changed_at_ + OPKIN_REDRAW_MILLISECONDS * millisecond;
}

std::uint64_t PeriodDraw::draw() {
    swing_ = opkin_next_jitter(swing_, static_cast<std::uint32_t>(random_()));
    return opkin_jittered_period(nominal_, swing_);
}

void PeriodDraw::took_effect(std::uint64_t period, Nanoseconds time) {
    previous_period_ = std::exchange(period_, period);
    changed_at_ = time;
    extra_weight_ += previous_period_ / 2;
    samples_since_change_ = 0;
}

std::uint64_t PeriodDraw::weigh(Nanoseconds sample_time) {
    if (sample_time < changed_at_) {
        return previous_period_;
    }
    ++samples_since_change_;
    return period_ + std::exchange(extra_weight_, 0);
}

}  // namespace op
