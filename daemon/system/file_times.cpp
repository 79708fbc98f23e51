#include "daemon/system/file_times.h"

#include "daemon/records/records.h"

#include <algorithm>
#include <limits>
#include <mutex>
#include <tuple>
#include <utility>

namespace op {
namespace {

SignedTime as_signed(Nanoseconds time) {
    return static_cast<SignedTime>(time);
}

void note_clocks(WallClockHistory& history) {
    for (int tries_left = 4;; --tries_left) {
        const Nanoseconds before = record_clock_now();
        const Nanoseconds wall_time = wall_clock_now();
        const Nanoseconds after = record_clock_now();
        if (after - before < 200 * microsecond || tries_left == 0) {  // Else the thread lost its CPU.
            history.note(before, wall_time, after);
            return;
        }
    }
}

}  // namespace

void WallClockHistory::note(Nanoseconds before, Nanoseconds wall_time, Nanoseconds after) {
    constexpr Nanoseconds min_step = 2 * millisecond;
    constexpr std::size_t max_stretches = 64;
    Stretch current{std::numeric_limits<SignedTime>::min(), as_signed(after), as_signed(wall_time - before)};
    if (!stretches_.empty()) {
        Stretch& last = stretches_.back();
        if (std::abs(current.wall_clock_lead - last.wall_clock_lead) < as_signed(min_step + after - before)) {
            current.from = last.from;
            stretches_.pop_back();
        } else {
            current.from = std::exchange(last.until, current.until) - as_signed(file_time_error);
        }
    }
    stretches_.push_back(current);
    if (stretches_.size() > max_stretches) {
        stretches_.erase(stretches_.begin() + 1);  // The first stands for all time before it too.
    }
}

std::optional<SignedTime> WallClockHistory::last_showing(Nanoseconds wall_time) const {
    std::optional<SignedTime> latest;
    for (const Stretch& stretch : stretches_) {
        const SignedTime time = as_signed(wall_time - static_cast<Nanoseconds>(stretch.wall_clock_lead));
        if (stretch.from <= time && time <= stretch.until) {
            latest = std::max(latest.value_or(time), time);
        }
    }
    return latest;
}

void watch_wall_clock() {
    std::ignore = record_time_of(0);
}

std::optional<SignedTime> record_time_of(Nanoseconds file_time) {
    static std::mutex mutex;
    static auto* const history =
        new WallClockHistory;  // Never destroyed, as a hung thread may outlive main().
    const std::scoped_lock lock(mutex);
    note_clocks(*history);
    return history->last_showing(file_time);
}

}  // namespace op
