// Unwinds Go's code.
//
// Go runs its runtime and C code on a thread's system stack, while the callers are on the goroutine's. BPF
// and the module copy both. Without them the kernel's frame pointer chain has the callers.
#pragma once

#include "daemon/unwind/frame_rule.h"
#include "libop/go/go_frames.h"

namespace op {

/// `address` is within the instruction that matters, and in one of Go's functions.
[[nodiscard]] FrameRule go_rule(const GoFrames& go, const Architecture& architecture, const CodeReader& code,
                                ElfAddress address, Arrival arrival);

/// Before Go 1.21 the functions that switch stacks make no frame, so the chain leaves out their caller. This
/// finds the return address in it, from the addresses in the frames on either side. `callee` may be 0.
[[nodiscard]] std::optional<ElfAddress> find_go_call_site(const GoFrames& go, const CodeReader& code,
                                                          ElfAddress callee, ElfAddress own,
                                                          ElfAddress beyond_caller);

}  // namespace op
