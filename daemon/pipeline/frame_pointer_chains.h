// The user frames of a sample of `perf record -g`, which has only the kernel's walk along the frame pointers.
//
// That walk skips the caller of any function that has made no frame, and nothing shows where it should end.
// The unwind tables tell of both, where the images can be had.
#pragma once

#include "daemon/unwind/rule_cache.h"
#include "daemon/unwind/user_frame.h"

namespace op {

class FramePointerChains {
public:
    explicit FramePointerChains(Host& host) : rules_(host) {}

    /// Fills `frames` as Unwinder::walk() does. A frame without a mapping stands for a caller that was
    /// skipped.
    WalkEnd follow(const Sample& sample, const MappingSet& mappings, std::vector<UserFrame>& frames);

private:
    Arrival first_arrival(const Sample& sample, const Mapping& mapping, RuntimeAddress address);

    RuleCache rules_;
};

}  // namespace op
