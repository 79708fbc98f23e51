// A change with all that had to be asked of the host when it arrived, as the tracker takes it.
#pragma once

#include "daemon/images/mapping_set.h"
#include "daemon/records/records.h"

#include <span>

namespace op {

/// What a CodeMapped becomes.
struct MappingOpened {
    TaskRef task;
    Mapping mapping;
};

/// The tasks that /proc listed, from `since` until this change's time. It is taken after a loss.
struct TaskList {
    Nanoseconds since = 0;
    std::vector<TaskRef> tasks;
};

/// What /proc showed at this change's time, for a driver that does not capture command lines.
struct CommandLineRead {
    std::uint32_t pid = 0;
    std::string text;
};

using ResolvedChange = BasicChange<MappingOpened, TaskList, CommandLineRead>;

/// The changes that are known to come next, oldest first.
using Upcoming = std::span<const ResolvedChange>;

}  // namespace op
