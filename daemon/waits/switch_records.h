// --wall without BPF: each task's totals, from perf's records of context switches.
//
// They have no stacks and no wakes, so the time from a wake until the task runs counts as blocked.
#pragma once

#include "daemon/records/target.h"
#include "daemon/system/waker.h"
#include "daemon/waits/wait_source.h"

#include <memory>

namespace op {

[[nodiscard]] std::unique_ptr<WaitSource> open_switch_records(const Target& target, const Waker& waker);

}  // namespace op
