#pragma once

#include "daemon/records/target.h"
#include "libop/base/error.h"

namespace op {

/// The error for a failed perf_event_open of `what` on a CPU, with the likely cause and the fix.
[[nodiscard]] Error sampling_error(std::string_view what, int cpu, const Target& target, int error_number);

/// The same for ocount.
[[nodiscard]] Error counting_error(std::string_view what, const Target& target, int error_number);

}  // namespace op
