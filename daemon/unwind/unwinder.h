// Walks the user stack of one sample, from its copied bytes and the unwind tables of the images.
//
// A walk changes nothing but the unwinder's own caches, so guessing at an address has no side effect.
// It waits for the host only to load an image's tables or code, or parts of a stack that stay as they are.
#pragma once

#include "daemon/unwind/generated_rules.h"
#include "daemon/unwind/interrupted_stacks.h"
#include "daemon/unwind/language_runtime.h"
#include "daemon/unwind/rule_cache.h"
#include "daemon/unwind/stack_bases.h"

namespace op {

/// The code of the sampled process.
struct SampledCode {
    const MappingSet* mappings = nullptr;
    const JitUnwindTables* jit_tables = nullptr;  ///< May be null.
    FrameStyle frames = FrameStyle::unknown;
    std::span<const std::shared_ptr<LanguageRuntime>> runtimes;
};

class Unwinder {
public:
    explicit Unwinder(Host& host) : rules_(host), generated_(host), interrupted_(host), bases_(host) {}

    /// `sample` must have a stack. Fills `frames`, innermost first, beginning with the program counter's own.
    WalkEnd walk(const Sample& sample, const SampledCode& code, std::size_t max_frames,
                 std::vector<UserFrame>& frames);

    /// The same, but it gives up if it would change a cache or ask the host. So several threads may call it
    /// at once, while none calls anything else.
    [[nodiscard]] std::optional<WalkEnd> walk_from_caches(const Sample& sample, const MappingSet& mappings,
                                                          std::size_t max_frames,
                                                          std::vector<UserFrame>& frames);
    /// Call it if such a walk is used, in place of walk().
    void note_used(const Sample& sample, const WalkEnd& end);

private:
    class Walk;

    RuleCache rules_;
    GeneratedRules generated_;
    InterruptedStacks interrupted_;
    StackBases bases_;
};

}  // namespace op
