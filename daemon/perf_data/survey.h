// A first reading of all of a recording, for what must be known before its first sample is counted.
//
// The pipe form may give a build ID long after its mapping, older files do not say how far out of order their
// records are, and none says which of its events have samples.
#pragma once

#include "daemon/perf_data/existing_processes.h"
#include "daemon/perf_data/resource_guard.h"
#include "daemon/perf_data/unmarked_execs.h"

#include <functional>

namespace op {

/// The last file to be mapped from some path and device.
struct LatestFile {
    Nanoseconds time = 0;
    std::uint64_t inode = 0;
    std::uint64_t generation = 0;
};

struct Survey {
    std::vector<std::uint64_t> samples;  ///< By event.
    Nanoseconds first = 0;               ///< The times of the records. Both are 0 if they have none.
    Nanoseconds last = 0;
    /// By part and chunk: no record from there on is earlier.
    std::vector<std::vector<Nanoseconds>> earliest_from;

    ExistingProcesses existing;
    std::optional<UnmarkedExecs> unmarked_execs;  ///< Set if the kernel did not mark them.
    std::string first_program;
    std::vector<CodeMapped> kernel_mappings;
    std::map<std::pair<std::string, std::uint64_t>, LatestFile> latest_files;
    std::map<CgroupId, std::string> cgroups;

    bool has_kernel_samples = false;
    bool has_idle_samples = false;
    bool has_deferred_chains = false;
    bool has_aux_trace = false;
    bool has_throttling = false;
    /// Lost, and reported only in the totals at the end.
    std::uint64_t lost_at_end = 0;
    std::vector<Warning> warnings;  ///< Of damage, and of what perf itself missed.

    /// Whether another file was mapped from that path later.
    [[nodiscard]] bool was_replaced(const CodeMapped& mapped) const;
};

/// Completes the file's header too. It tells `on_kernel_sample` of the first, with what is known by then.
[[nodiscard]] Survey take_survey(PerfFile& file, const ResourceGuard& guard,
                                 const std::function<void(const Survey&)>& on_kernel_sample);

}  // namespace op
