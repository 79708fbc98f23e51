// Loads the BPF program that reports clone, fork, vfork, exec and exit, and reads its ring.
#pragma once

#include "daemon/capture/record_source.h"
#include "daemon/capture/target.h"
#include "daemon/capture/waker.h"

namespace op {

/// Throws, with the reason as a clause, where BPF cannot be used.
[[nodiscard]] std::unique_ptr<RecordSource> open_bpf_tasks(const Target& target, bool command_lines,
                                                           const Waker& waker);

}  // namespace op
