#include "libop/session/elapsed.h"

#include "libop/session/accounts.h"

#include <fmt/format.h>

#include <cmath>

namespace op {

std::optional<double> Elapsed::cpus_busy() const {
    return time != 0 && cpu_time ? std::optional(static_cast<double>(*cpu_time) / static_cast<double>(time))
                                 : std::nullopt;
}

bool Elapsed::mostly_waited() const {
    constexpr Nanoseconds min_time = 200 * millisecond;  // Starting and stopping are part of `time`.
    return is_of_programs && time >= min_time && hosts == 1 && cpus_busy().value_or(1) < 0.5;
}

std::string Elapsed::text(std::size_t runs) const {
    const std::optional<double> busy = cpus_busy();
    return fmt::format("{} elapsed{}{}", time_text(time / runs),
                       hosts > 1 ? fmt::format(" on {} hosts", hosts) : "",
                       busy ? fmt::format(", {:.2f} CPUs busy", *busy) : "");
}

std::string Elapsed::advice(std::string_view report) const {
    if (!mostly_waited()) {
        return {};
    }
    return fmt::format(
        "it mostly waited, and CPU samples cover at most {:.0f}% of the elapsed time; {}",
        std::ceil(100 * cpus_busy().value_or(0)),
        has_waits ? fmt::format("{} shows why", report) : "record with --wall, as root, to see why");
}

Elapsed elapsed_of(std::span<const StoredRecording> recordings) {
    Elapsed elapsed;
    bool lacks_cpu_time = false;
    std::map<std::string_view, Nanoseconds> by_host;
    for (const StoredRecording& recording : recordings) {
        elapsed.time = std::max(elapsed.time, by_host[recording.host] += recording.sampling_time);
        elapsed.is_of_programs &= recording.scope == Scope::command || recording.scope == Scope::processes;
        elapsed.has_waits &= has_waits(recording);
        if (recording.charged) {
            elapsed.cpu_time =
                elapsed.cpu_time.value_or(0) + recording.charged->user + recording.charged->system;
        }
        lacks_cpu_time |= !recording.charged && recording.sampling_time != 0;
    }
    by_host.erase("");
    elapsed.hosts = std::max<std::size_t>(by_host.size(), 1);
    if (lacks_cpu_time) {  // A sum that left out a recording would look complete, and be wrong.
        elapsed.cpu_time.reset();
    }
    return elapsed;
}

std::string time_text(Nanoseconds time) {
    return time < second ? fmt::format("{:.1f} ms", in_milliseconds(time))
                         : fmt::format("{:.2f} s", static_cast<double>(time) / second);
}

}  // namespace op
