// Walks the user stack of one sample, from its copied bytes and the unwind tables of the images.
//
// A walk changes nothing but the unwinder's own caches, so guessing at an address has no side effect.
// It waits for the host only to load an image's tables or code, or the stack that a signal interrupted.
#pragma once

#include "daemon/images/mapping_set.h"
#include "daemon/records/counters.h"
#include "daemon/unwind/interrupted_stacks.h"
#include "daemon/unwind/rule_cache.h"

namespace op {

struct UserFrame {
    const Mapping* mapping = nullptr;
    RuntimeAddress address;  ///< The program counter, or the return address.
    FileOffset offset;       ///< Within the calling instruction, or the one that was interrupted.
    bool is_signal_frame = false;
};

struct WalkEnd {
    std::optional<Counter> cut;  ///< Why it is not whole.
    bool guessed = false;        ///< Some frame had no unwind table.
    /// A return address that was no guess, and yet lies in no mapping.
    std::optional<RuntimeAddress> unmapped;
};

class Unwinder {
public:
    explicit Unwinder(Host& host) : rules_(host), interrupted_(host) {}

    /// `sample` must have a stack. Fills `frames`, innermost first, beginning with the program counter's own.
    WalkEnd walk(const Sample& sample, const MappingSet& code, std::size_t max_frames,
                 std::vector<UserFrame>& frames);

private:
    RuleCache rules_;
    InterruptedStacks interrupted_;
};

}  // namespace op
