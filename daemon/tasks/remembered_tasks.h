#pragma once

#include "libop/format/ids.h"

#include <unordered_set>

namespace op {

/// The tasks that a recorder may yet write of, whose entries must therefore stay.
struct RememberedTasks {
    std::unordered_set<TaskId> ids;
    std::unordered_set<std::uint32_t> pids;
};

}  // namespace op
