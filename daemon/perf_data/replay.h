// The second reading of a recording, which gives its records in the order of their times.
//
// Perf writes each CPU's ring in turn. A record waits here until the survey shows that none earlier is left.
// Those of equal times keep the file's order, as they do in `perf report`.
#pragma once

#include "daemon/perf_data/recorded_stack.h"
#include "daemon/perf_data/survey.h"

#include <functional>

namespace op {

struct ReplayedSample {
    Sample sample;          ///< Without its event, which is the next.
    std::size_t event = 0;  ///< In the file.
    std::shared_ptr<const RecordedStack> stack;
};

using ReplayedRecord = std::variant<ReplayedSample, Change, KernelSymbol, RecordedLoss, Throttling>;

/// Calls `visit` for all but the initial records. If over 256 MiB of them would have to wait, some come late,
/// and it returns how many did.
std::uint64_t replay(const PerfFile& file, const Survey& survey, const ResourceGuard& guard,
                     const std::function<void(Nanoseconds, ReplayedRecord)>& visit);

}  // namespace op
