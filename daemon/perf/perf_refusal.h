#pragma once

#include "daemon/records/target.h"
#include "libop/base/error.h"

namespace op {

/// Why perf_event_open refused `what` on a CPU, with the setting behind it and the cure.
[[nodiscard]] Error perf_refusal(std::string_view what, int cpu, const Target& target, int error_number);

/// The same for an event that was only to be counted.
[[nodiscard]] Error count_refusal(std::string_view what, const Target& target, int error_number);

}  // namespace op
