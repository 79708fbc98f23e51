#include "libop/format/journal.h"

#include <sched.h>

namespace op {

TaskKind classify_clone(std::uint64_t flags) {
    if ((flags & CLONE_VFORK) != 0) {
        return TaskKind::vfork;
    }
    return (flags & CLONE_VM) != 0 ? TaskKind::clone : TaskKind::fork;
}

std::string_view task_kind_name(TaskKind kind) {
    switch (kind) {
        case TaskKind::existing:
            return "existing";
        case TaskKind::fork:
            return "fork";
        case TaskKind::vfork:
            return "vfork";
        case TaskKind::clone:
            return "clone";
        case TaskKind::unknown:
            break;
    }
    return "unknown";
}

}  // namespace op
