// One record of a perf.data file, and the numbers that perf adds to the kernel's.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string_view>

namespace op {

struct PerfRecord {
    std::uint32_t type = 0;
    std::uint16_t misc = 0;
    std::string_view body;  ///< What follows the header.

    [[nodiscard]] unsigned cpu_mode() const { return misc & PERF_RECORD_MISC_CPUMODE_MASK; }
};

/// The types that <linux/perf_event.h> may lack. Those from `attributes` on are written by perf itself.
namespace perf_record {
inline constexpr std::uint32_t deferred_chain = 22;
inline constexpr std::uint32_t attributes = 64;
inline constexpr std::uint32_t event_type = 65;
inline constexpr std::uint32_t tracing_data = 66;
inline constexpr std::uint32_t build_id = 67;
inline constexpr std::uint32_t aux_trace = 71;
inline constexpr std::uint32_t event_update = 78;
inline constexpr std::uint32_t feature = 80;
inline constexpr std::uint32_t compressed = 81;
inline constexpr std::uint32_t compressed_aligned = 83;
}  // namespace perf_record

/// Perf keeps no more of a build ID, and its older versions pad a shorter one with zeros.
inline constexpr std::size_t perf_build_id_size = 20;

}  // namespace op
