// Two recordings describe the same task if its pid and tid agree, and both of these functions return true.
#pragma once

#include "libop/format/recording.h"

#include <algorithm>

namespace op {

inline bool shares_pids(const Recording& one, const Recording& other) {
    return one.boot_id == other.boot_id && one.pid_namespace == other.pid_namespace;
}

/// For two values of TaskStart::born.
inline bool is_same_birth(Nanoseconds one, Nanoseconds other) {
    constexpr Nanoseconds tolerance = 50 * millisecond;
    return other != 0 && std::max(one, other) - std::min(one, other) < tolerance;
}

}  // namespace op
