// The state of one walk, from a sample's program counter out to the start of its stack.
#pragma once

#include "daemon/unwind/unwinder.h"

namespace op {

class Unwinder::Walk {
public:
    Walk(Unwinder& unwinder, const Sample& sample, const SampledCode& code, std::vector<UserFrame>& frames)
        : caches_(&unwinder),
          rules_(&unwinder.rules_),
          sample_(&sample),
          code_(code),
          frames_(&frames),
          cursor_(*sample.stack, code.mappings->top().value) {}

    WalkEnd run(std::size_t max_frames);
    std::optional<WalkEnd> run_from_caches(std::size_t max_frames);

private:
    using Kind = FrameRule::Kind;
    static constexpr std::uint64_t max_variables_size = 8192;  ///< Of an interpreted frame.

    /// Where the frames that StackBases supplied begin.
    struct Base {
        std::size_t frames = 0;
        Counter why_cut{};
    };

    /// A frame of generated code that was left by its frame pointer.
    struct GeneratedCallee {
        std::size_t frames = 0;
        const Mapping* mapping = nullptr;
        RuntimeAddress address;
        Arrival arrival{};
    };

    /// Ask before anything that is not only a lookup. If it says yes, the walk's result no longer matters.
    bool gives_up() { return gave_up_ = is_from_caches_; }
    RuleCache::CodeBefore code_before(const Mapping& mapping, RuntimeAddress address);
    bool is_in_system_call();
    Failure add_frames(std::size_t max_frames);
    [[nodiscard]] LanguageRuntime* maker_of(RuntimeAddress address) const;
    Failure step_in_runtime(LanguageRuntime& runtime, const UserFrame& native);
    Failure end_outside_code();
    bool is_top_of_fiber();
    [[nodiscard]] UserFrame frame_in(const Mapping& mapping, const FrameRule& rule) const;
    FrameRule table_rule(const Mapping& mapping, RuntimeAddress address, Arrival arrival);
    const Mapping* mapping_at(RuntimeAddress address);
    bool follows_call(const Mapping& mapping, RuntimeAddress address);
    bool may_be_return_address(std::uint64_t word);
    Failure step(const FrameRule& rule);
    Failure step_by_frame_pointer();
    Failure step_by_row(const FrameRow& row);
    Failure step_from_file(const Mapping& mapping, const FrameRule& rule);
    Failure step_on_chain(const FrameRule& rule);

    // In walk_without_tables.cpp.
    bool has_own_frame_pointer();
    bool has_saved_link();
    [[nodiscard]] bool may_have_stale_link() const;
    bool step_to_stack_start();
    FrameRule generated_rule(const Mapping& mapping, RuntimeAddress address, Arrival arrival);
    Failure step_from_generated(const Mapping& mapping);
    bool is_innermost_hotspot_frame();
    bool settle_stack_pointer();

    // In walk_go.cpp.
    [[nodiscard]] bool is_scheduling_no_goroutine(const FrameRule& rule) const;
    Failure step_across_go_stacks(const Mapping& mapping, FrameRule rule);
    Failure step_to_go_call_site(const Mapping& mapping);

    Unwinder* caches_;
    RuleCache* rules_;
    const Sample* sample_;
    SampledCode code_;
    std::vector<UserFrame>* frames_;
    FrameCursor cursor_;
    bool was_guess_ = false;  ///< The last step.
    bool guessed_ = false;
    bool met_signal_frame_ = false;
    bool is_from_caches_ = false;
    bool gave_up_ = false;
    const Mapping* last_mapping_ = nullptr;
    std::optional<RuntimeAddress> unmapped_;
    std::optional<Base> base_;
    std::optional<GeneratedCallee> callee_;
};

}  // namespace op
