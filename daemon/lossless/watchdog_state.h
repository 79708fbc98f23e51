// The memory shared by a recorder and its watchdog. Either may be stopped or killed at any point, so it has
// no lock.
#pragma once

#include "libop/base/clock.h"

#include <algorithm>
#include <atomic>

namespace op {

/// The watchdog is the recorder's own program under this name. Its one argument is the recorder's pid as
/// /proc shows it, and it inherits only the fds below.
inline constexpr const char* watchdog_name = "opkin-watchdog";
/// A byte on this socket wakes the watchdog. End of file means that the recorder has gone.
inline constexpr int watchdog_channel_fd = 3;
inline constexpr int watchdog_state_fd = 4;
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
    /// When stopped, the total. When running, the total minus the start time, which is always negative.
    std::atomic<std::int64_t> word_ = 0;
};

struct WatchdogState {
    static constexpr Nanoseconds immediately = 0;
    static constexpr Nanoseconds never = UINT64_MAX;

    // From the recorder.
    std::atomic<Nanoseconds> pause_at = never;  ///< The tasks are frozen whenever this has passed.
    std::atomic<bool> closing = false;          ///< The recorder will remove its own cgroup.

    // From the watchdog.
    std::atomic<bool> pausing = false;  ///< It saw `pause_at` pass, and has not yet resumed.
    std::atomic<std::uint64_t> pauses = 0;
    PauseClock paused;
};

static_assert(std::atomic<Nanoseconds>::is_always_lock_free);

}  // namespace op
