#include "daemon/retain/window_plan.h"

#include "libop/session/window_sum.h"

namespace op {
namespace {

/// 0 for a window that is too young to be merged.
Nanoseconds length_at_age(Nanoseconds age, const Coarsening& ages) {
    if (ages.hours_from != 0 && age >= ages.hours_from) {
        return hour;
    }
    return ages.minutes_from != 0 && age >= ages.minutes_from ? minute : 0;
}

/// Windows are merged within one minute or hour of the wall clock, and never across a pause in sampling or a
/// step of that clock, so that a merged window's times stay correct.
bool can_merge(const Window& earlier, const Window& later, Nanoseconds length) {
    const Nanoseconds expected = earlier.start_wall_time + earlier.length;
    const Nanoseconds step =
        std::max(expected, later.start_wall_time) - std::min(expected, later.start_wall_time);
    return earlier.start + earlier.length == later.start && step < second &&
           earlier.start_wall_time / length == later.start_wall_time / length;
}

}  // namespace

bool WindowPlan::add(const Window& window, Nanoseconds age, const RetentionOptions& options) {
    const Nanoseconds length = length_at_age(age, options.coarsening);
    if (length != 0) {
        coarse_until_ = window.start + window.length;
    }
    // A window stays until its end is too old, so its length is how far its start can pass --max-age.
    const Nanoseconds longest = options.max_age != 0 ? options.max_age / 20 : UINT64_MAX;
    if (length != 0 && !windows_.empty() && can_merge(windows_.back(), window, length) &&
        windows_.back().length + window.length <= longest) {
        extend(windows_.back(), window);
        windows_.back().age = age;
        return false;
    }
    windows_.push_back({window, age, length != 0});
    return true;
}

WindowRank WindowPlan::assign_ranks(WindowRank first) {
    first_rank_ = first;
    return first + static_cast<WindowRank>(windows_.size());
}

std::size_t WindowPlan::count_started_by(Nanoseconds time) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(windows_, time, {}, &Window::start) -
                                    windows_.begin());
}

WindowRank WindowPlan::rank_at(Nanoseconds time) const {
    return first_rank_ + static_cast<WindowRank>(std::max<std::size_t>(count_started_by(time), 1) - 1);
}

const PlannedWindow* WindowPlan::coarse_window_at(Nanoseconds time) const {
    const std::size_t started = count_started_by(time);
    const PlannedWindow* window = started == 0 ? nullptr : &windows_[started - 1];
    return window != nullptr && window->is_coarse && time < window->start + window->length ? window : nullptr;
}

}  // namespace op
