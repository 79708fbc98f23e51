// Loads module/bpf/waits.bpf.c, which samples waits with their stacks and wakers, and reads its records.
#pragma once

#include "daemon/records/capture_options.h"
#include "daemon/records/target.h"
#include "daemon/system/waker.h"
#include "daemon/waits/wait_source.h"

#include <memory>

namespace op {

/// Throws if BPF cannot be used, with a message that fits inside a sentence.
[[nodiscard]] std::unique_ptr<WaitSource> open_bpf_waits(const Target& target, const CaptureOptions& options,
                                                         const Waker& waker);

}  // namespace op
