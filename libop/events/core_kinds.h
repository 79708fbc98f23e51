// A hybrid CPU has a PMU for each kind of core, and an event opened on one counts nothing on the others.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace op {

inline constexpr std::string_view event_sources_dir = "/sys/bus/event_source/devices";

struct CoreKind {
    std::string name;  ///< The kernel's name for the PMU, such as "cpu_atom".
    std::uint32_t perf_type = 0;
    std::vector<int> cpus;  ///< Those that are online.
};

/// The fields of perf_event_attr that select an event.
struct PerfCode {
    std::uint32_t type = 0;
    std::uint64_t config = 0;
    std::uint64_t config1 = 0;
    std::string kind;  ///< The kind of core that it applies to. Empty for all.

    friend bool operator==(const PerfCode&, const PerfCode&) = default;
};

/// Parses the kernel's format, such as "0-3,8".
[[nodiscard]] std::vector<int> parse_cpu_list(std::string_view list);

/// Empty unless the CPU is hybrid.
[[nodiscard]] std::vector<CoreKind> read_core_kinds(std::string_view dir = event_sources_dir);

/// Without those that have no CPU: a model that lacks efficient cores may still have their PMU.
[[nodiscard]] std::vector<CoreKind> kinds_in_use(std::vector<CoreKind> kinds);

/// One code for each of `kinds`. Returns only `code` for a software event, or if `kinds` is empty.
[[nodiscard]] std::vector<PerfCode> codes_for_kinds(const PerfCode& code, std::span<const CoreKind> kinds);

/// Null if that CPU's kind of core lacks the event.
[[nodiscard]] const PerfCode* code_on_cpu(std::span<const PerfCode> codes, int cpu,
                                          std::span<const CoreKind> kinds);

}  // namespace op
