// What a perf.data file says of the recording as a whole. The file form has it in sections, and the pipe
// form in records.
#pragma once

#include "daemon/perf_data/recorded_events.h"

#include <map>
#include <set>

namespace op {

/// One moment on two clocks.
struct ClockReference {
    Nanoseconds wall_time = 0;
    Nanoseconds record_time = 0;
};

struct PerfHeader {
    RecordedEvents events;
    std::string host;  ///< Each of these is empty or 0 if the file does not say.
    std::string kernel_release;
    std::string architecture;  ///< As from `uname -m`.
    std::string cpu_model;
    std::uint32_t cpu_count = 0;
    std::optional<ClockReference> clock;
    std::string kernel_build_id;
    std::map<std::string, std::set<std::string>> build_ids;  ///< By path. Containers can give one several.
    bool has_counts_only = false;                            ///< It is from `perf stat record`.
    bool has_other_files = false;                            ///< It is from `perf record --threads`.

    /// Whether add_feature() has a use for that section.
    [[nodiscard]] static bool wants_feature(std::uint64_t number);
    void add_feature(std::uint64_t number, std::string_view content);
    /// Passes over a record that is not part of the header.
    void add(const PerfRecord& record);

    /// EM_*, of the kernel. EM_NONE unless its stacks can be unwound.
    [[nodiscard]] unsigned machine() const;
};

/// Whether `recorded` stands for the build ID of a file.
[[nodiscard]] bool is_same_build_id(std::string_view recorded, std::string_view of_file);

}  // namespace op
