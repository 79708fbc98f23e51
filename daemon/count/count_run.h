// ocount's work: count for as long as the target lives, and print.
#pragma once

#include "libop/base/clock.h"
#include "libop/base/tool.h"

namespace op {

struct CountOptions {
    std::vector<std::string> events;  ///< As typed, one each.
    bool separate = false;            ///< A row for each thread or CPU.
    bool brief = false;
    bool summary = false;  ///< See count_summary.h. It chooses the events.
    bool verbose = false;
    std::string output_file;  ///< Empty for standard output.
    Nanoseconds interval = 0;
    std::uint64_t rounds = 0;  ///< How many intervals to print. 0 for no limit.
};

/// Returns the command's exit status, as a shell would give it.
int count_command(const CountOptions& options, const Arguments& command);

// Each counts until a signal comes, the last interval is over, or the last task has exited.
void count_processes(const CountOptions& options, const std::vector<std::uint32_t>& pids);
void count_threads(const CountOptions& options, const std::vector<std::uint32_t>& tids);
/// An empty list means all CPUs.
void count_cpus(const CountOptions& options, const std::vector<std::uint32_t>& cpus);

}  // namespace op
