// How long the recordings took, and how much of that was spent on a CPU.
#pragma once

#include "libop/session/session.h"

#include <optional>
#include <span>
#include <string>

namespace op {

struct Elapsed {
    /// While sampling was on. Hosts run side by side, so it is that of the longest. 0 if unknown.
    Nanoseconds time = 0;
    std::size_t hosts = 1;
    std::optional<Nanoseconds> cpu_time;  ///< Empty unless every recording has it.
    bool is_of_programs = true;           ///< A machine or a cgroup does not wait: it is idle.
    bool has_waits = true;

    [[nodiscard]] std::optional<double> cpus_busy() const;
    [[nodiscard]] bool mostly_waited() const;

    /// "4.40 s elapsed, 0.16 CPUs busy". With several `runs`, the time is that of the mean run.
    [[nodiscard]] std::string text(std::size_t runs = 1) const;

    /// If it mostly waited, a clause that says so, and how to see why. Otherwise empty. `report` is the
    /// command for that, in quotes.
    [[nodiscard]] std::string advice(std::string_view report = "'opreport --waits'") const;
};

[[nodiscard]] Elapsed elapsed_of(std::span<const StoredRecording> recordings);

/// "2.50 s" or "31.2 ms"
[[nodiscard]] std::string time_text(Nanoseconds time);

}  // namespace op
