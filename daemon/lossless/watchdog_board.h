// What a recorder and its watchdog share. Either may be stopped or killed at any point, so it has no lock.
#pragma once

#include "libop/base/clock.h"

#include <algorithm>
#include <atomic>

namespace op {

/// The watchdog is the recorder's own program under this name. Its one argument is the recorder's folder in
/// /proc, and it has these descriptors and no others of the recorder's.
inline constexpr const char* watchdog_name = "opkin-watchdog";
inline constexpr int watchdog_channel_fd =
    3;  ///< A byte says to look at the board. It ends with the recorder.
inline constexpr int watchdog_board_fd = 4;
inline constexpr int watchdog_cgroup_fd = 5;

/// A stopwatch that one process runs and another reads.
class PauseClock {
public:
    [[nodiscard]] bool is_running() const { return word_ < 0; }

    [[nodiscard]] Nanoseconds total(Nanoseconds now) const {
        const std::int64_t word = word_;
        return static_cast<Nanoseconds>(
            word < 0 ? std::max<std::int64_t>(0, word + static_cast<std::int64_t>(now)) : word);
    }

    void set_running(bool on, Nanoseconds now) {
        word_ = static_cast<std::int64_t>(total(now) - (on ? now : 0));
    }

private:
    /// The total; or while it runs, the total less the time, which is negative as the clock began earlier.
    std::atomic<std::int64_t> word_ = 0;
};

struct WatchdogBoard {
    static constexpr Nanoseconds at_once = 0;
    static constexpr Nanoseconds never = UINT64_MAX;

    // From the recorder.
    std::atomic<Nanoseconds> pause_at = never;  ///< The tasks are frozen whenever this has passed.
    std::atomic<bool> closing = false;          ///< The recorder will tidy up for itself.

    // From the watchdog.
    std::atomic<bool> attending = false;  ///< It has seen `pause_at` pass, and has not yet undone that.
    std::atomic<std::uint64_t> pauses = 0;
    PauseClock paused;
};

static_assert(std::atomic<Nanoseconds>::is_always_lock_free);

}  // namespace op
