// Why a task blocked, going by the system call that it was in.
#pragma once

#include "libop/format/waits.h"
#include "module/bpf/waits.h"

namespace op {

[[nodiscard]] WaitReason wait_reason_of(const opkin_wait& wait);

}  // namespace op
