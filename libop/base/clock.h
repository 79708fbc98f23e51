#pragma once

#include <unistd.h>

#include <cstdint>
#include <ctime>

namespace op {

/// A duration, or a point in time. The variable's name or context says on which clock.
using Nanoseconds = std::uint64_t;

inline constexpr Nanoseconds microsecond = 1'000;
inline constexpr Nanoseconds millisecond = 1'000'000;
inline constexpr Nanoseconds second = 1'000'000'000;

inline Nanoseconds to_nanoseconds(const timespec& time) {
    return static_cast<Nanoseconds>(time.tv_sec) * second + static_cast<Nanoseconds>(time.tv_nsec);
}

inline Nanoseconds read_clock(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return to_nanoseconds(time);
}

/// The clock that every driver stamps its records with.
inline Nanoseconds monotonic_now() {
    return read_clock(CLOCK_MONOTONIC);
}

/// The unit of times in /proc.
inline Nanoseconds clock_tick() {
    return second / static_cast<Nanoseconds>(sysconf(_SC_CLK_TCK));
}

/// Since 1970.
inline Nanoseconds wall_clock_now() {
    return read_clock(CLOCK_REALTIME);
}

}  // namespace op
