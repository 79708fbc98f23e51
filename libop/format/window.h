// The accounts of one span of time: what ran, what the kernel charged, and what was lost.
#pragma once

#include "libop/base/clock.h"

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace op {

/// A counter's name is GROUP.REASON, so that a reader can total reasons that are newer than it is.
namespace counter_group {
inline constexpr std::string_view lost = "lost.";                  ///< Samples that are in no row.
inline constexpr std::string_view throttled = "throttled.";        ///< Samples that were never taken.
inline constexpr std::string_view unattributed = "unattributed.";  ///< Samples in rows, with a part unknown.
inline constexpr std::string_view lost_records = "lost-records.";  ///< Task and mapping records.
inline constexpr std::string_view truncated = "truncated.";        ///< Stacks not walked to their end.
inline constexpr std::string_view left_out = "left-out.";          ///< Samples that a copy was made without.
/// What --max-size and --max-age dropped: `samples` and `windows`. They are in a window of no length, whose
/// start_wall_time is when the dropped part ended.
inline constexpr std::string_view pruned = "pruned.";
/// Samples that were stored, and are no longer in the files. Only a reader counts these.
inline constexpr std::string_view missing = "missing.";
}  // namespace counter_group

struct NamedCount {
    std::string name;
    std::uint64_t count = 0;
};

/// A counter's own figures. On a CPU they include tasks that are not profiled.
struct EventTotal {
    std::uint64_t count = 0;  ///< Events counted, sampled or not.
    Nanoseconds running = 0;
    Nanoseconds enabled = 0;    ///< More than `running` if events took turns on the counters. 0 if unknown.
    Nanoseconds throttled = 0;  ///< Of `running`, in profiled tasks. It counted nothing then.
    std::uint64_t overflowed = 0;  ///< The events that its interrupts stood for.
    std::uint64_t profiled = 0;    ///< Those of them in profiled tasks. 0 for per-task events.
    std::uint64_t missed = 0;  ///< What those tasks would have had in the turns that it missed, CPU by CPU.

    static constexpr std::array members{
        &EventTotal::count,      &EventTotal::running,  &EventTotal::enabled, &EventTotal::throttled,
        &EventTotal::overflowed, &EventTotal::profiled, &EventTotal::missed};

    /// The share of the time that it had a counter, where the samples were.
    [[nodiscard]] double share_of_turns() const {
        const auto part = static_cast<double>(profiled != 0 ? profiled : running);
        const double all = profiled != 0 ? part + static_cast<double>(missed) : static_cast<double>(enabled);
        return part < all ? part / all : 1;
    }

    EventTotal& operator+=(const EventTotal& other) {
        for (const auto member : members) {
            this->*member += other.*member;
        }
        return *this;
    }
};

struct CpuTime {
    Nanoseconds user = 0;
    Nanoseconds system = 0;
};

struct Window {
    Nanoseconds start = 0;
    Nanoseconds length = 0;
    Nanoseconds start_wall_time = 0;  ///< Read afresh for each window, as the wall clock can be stepped.
    Nanoseconds sampling_time = 0;    ///< How much of it sampling was on.
    std::vector<EventTotal> events;
    std::optional<CpuTime> charged;  ///< By the kernel, to what was profiled.
    std::vector<NamedCount> counters;
    /// The samples in its rows, so that a reader notices when whole blocks are missing.
    std::optional<std::uint64_t> stored_samples;
};

}  // namespace op
