// Where every sample went, and how much of the CPU time that the kernel charged the samples explain.
#pragma once

#include "libop/session/session.h"

#include <span>

namespace op {

[[nodiscard]] inline double in_milliseconds(Nanoseconds time) {
    return static_cast<double>(time) / millisecond;
}

/// The counter of samples that were dropped to keep a session within its limits.
inline constexpr const char* pruned_samples = "pruned.samples";

struct Accounts {
    std::uint64_t stored = 0;
    std::uint64_t stored_waits = 0;  ///< Of those. Sleepers add so many that they would hide any loss.
    std::map<std::string, std::uint64_t> counters;

    /// CPU time in the sampled modes, over the recordings whose events measure time. Both are 0 if none does.
    Nanoseconds charged = 0;
    Nanoseconds explained = 0;
    bool user_time_only = false;

    /// The sum of the counters in a counter_group.
    [[nodiscard]] std::uint64_t count(std::string_view group) const;
    /// "ring-full: 3, backlog: 1"
    [[nodiscard]] std::string reasons(std::string_view group) const;
    /// Samples that the recorder's --image left out.
    [[nodiscard]] std::uint64_t filtered() const {
        return count("filtered.samples") + count("filtered.waits");
    }
    [[nodiscard]] std::uint64_t taken() const {
        return stored + filtered() + count(counter_group::lost) + count(counter_group::missing);
    }
    [[nodiscard]] std::uint64_t taken_on_cpu() const {
        return taken() - stored_waits - count("filtered.waits");
    }
    [[nodiscard]] std::optional<double> explained_percent() const;

    /// How long --on-overflow=block kept the tasks frozen, and how often.
    [[nodiscard]] Nanoseconds time_paused() const { return count("paused.ns"); }
    [[nodiscard]] std::uint64_t pauses() const { return count("paused.times"); }

    [[nodiscard]] std::uint64_t whole_stacks() const { return count("stacks.whole"); }
    /// Of the CPU samples, rounded down to a tenth, so that 100 means all. Empty if none has a stack.
    [[nodiscard]] std::optional<double> whole_stacks_percent() const;
    /// The same for the waits, by their time.
    [[nodiscard]] std::optional<double> whole_wait_stacks_percent() const;
};

/// The index of the event to compare with CPU time, or the number of events if none measures time.
[[nodiscard]] std::size_t timing_event(std::span<const EventInfo> events);

/// The recordings' samples must have been read.
[[nodiscard]] Accounts accounts_of(std::span<const StoredRecording> recordings);
/// Without the CPU time.
[[nodiscard]] Accounts accounts_of_counters(const StoredRecording& recording);

/// A warning with the likely cause and the cure, for each event of which the samples cover less than 90%, if
/// that is more than chance. `known` are the session's other warnings, which may hold the cause.
[[nodiscard]] std::vector<Warning> check_coverage(const StoredRecording& recording,
                                                  std::span<const Warning> known);

}  // namespace op
