// When a file was written, on the clock that records are stamped with.
//
// Files are stamped by the wall clock, which can be set, and which runs on while the machine sleeps. So a
// stamp has to be read by the difference between the two clocks as it was then, not as it is now.
#pragma once

#include "libop/base/clock.h"

#include <deque>
#include <optional>

namespace op {

/// A file's times are taken from the last tick, and so can be this much too early.
inline constexpr Nanoseconds file_time_error = 10 * millisecond;

/// On the record clock. Negative before it began.
using SignedTime = std::int64_t;

class WallClockHistory {
public:
    /// The wall clock was read at some moment from `before` to `after`.
    void note(Nanoseconds before, Nanoseconds wall_time, Nanoseconds after);

    /// The last moment at which the wall clock can have shown that. Nothing if it is still to come.
    [[nodiscard]] std::optional<SignedTime> last_showing(Nanoseconds wall_time) const;

private:
    /// A stretch with no step. It overlaps its neighbours, as a step lies anywhere between two readings.
    struct Stretch {
        SignedTime from = 0;
        SignedTime until = 0;
        SignedTime wall_clock_lead = 0;
    };

    std::deque<Stretch> stretches_;
};

/// Call it about once a second, so that steps are placed to within that.
void watch_wall_clock();

/// last_showing() for this machine's clock.
[[nodiscard]] std::optional<SignedTime> record_time_of(Nanoseconds file_time);

}  // namespace op
