// Cuts a recording into windows, turning the kernel's running totals into each window's share.
#pragma once

#include "libop/format/window.h"

namespace op {

/// The running totals at one moment.
struct RunningTotals {
    Nanoseconds time = 0;  ///< On the record clock.
    Nanoseconds wall_time = 0;
    std::vector<EventTotal> events;
    std::optional<CpuTime> charged;
};

class WindowClock {
public:
    WindowClock() = default;
    explicit WindowClock(RunningTotals first) : origin_(first.time), last_(std::move(first)) {}

    [[nodiscard]] Nanoseconds window_start() const { return last_.time; }
    [[nodiscard]] Nanoseconds elapsed() const { return last_.time - origin_; }

    /// Ends the open window. Sampling was on for all of it, or for none.
    [[nodiscard]] Window cut(RunningTotals now, bool was_sampling);

private:
    Nanoseconds origin_ = 0;
    RunningTotals last_;
};

}  // namespace op
