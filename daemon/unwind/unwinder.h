// Walks the user stack of one sample, from its copied bytes and the unwind tables of the images.
#pragma once

#include "daemon/images/mapping_set.h"
#include "daemon/records/counters.h"
#include "daemon/unwind/interrupted_stacks.h"
#include "daemon/unwind/rule_cache.h"

namespace op {

struct WalkedFrame {
    ImageId image{};
    bool is_signal_frame = false;
    FileOffset offset;  ///< Within the calling instruction, or the one that was interrupted.

    friend bool operator==(const WalkedFrame&, const WalkedFrame&) = default;
};

/// The code of the sampled process, at the time of the sample.
class CodeMap {
public:
    struct Range {
        Mapping mapping;
        ImageId id{};
    };

    CodeMap() = default;
    CodeMap(const CodeMap&) = delete;
    CodeMap& operator=(const CodeMap&) = delete;
    virtual ~CodeMap() = default;

    virtual std::optional<Range> find(RuntimeAddress address) = 0;
    /// Whether the task is in an exec or an exit, which takes its memory away.
    virtual bool is_being_replaced() { return false; }
};

struct WalkRequest {
    const StackCopy& stack;
    std::uint32_t tid = 0;
    bool in_kernel = false;
    std::size_t most_frames = SIZE_MAX;  ///< Counting those that the list has already.
};

struct WalkEnd {
    std::optional<Counter> cut;  ///< Why it is not whole.
    bool guessed = false;        ///< Some frame had no unwind table.
};

class Unwinder {
public:
    /// Adds to `frames`, innermost first, beginning with the program counter's own.
    WalkEnd walk(const WalkRequest& request, CodeMap& code, std::vector<WalkedFrame>& frames);

    /// For when image ids change their meaning.
    void clear() { rules_.clear(); }

private:
    RuleCache rules_;
    InterruptedStacks interrupted_;
};

}  // namespace op
