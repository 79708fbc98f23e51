#include "daemon/unwind/unwinder.h"

#include "daemon/unwind/walk.h"

namespace op {

WalkEnd Unwinder::Walk::run(std::size_t max_frames) {
    if (is_in_system_call()) {
        cursor_.note_system_call();
    }
    const Failure cut = add_frames(max_frames);
    if (base_ && (frames_->size() > base_->frames + StackBases::max_callers(sample_->task) ||
                  (cut && cut != Counter::truncated_depth))) {
        frames_->resize(base_->frames);
        return {base_->why_cut, guessed_};
    }
    if (!met_signal_frame_ && !cut && !is_from_caches_) {
        caches_->interrupted_.forget(sample_->task.tid);
    }
    return {cut, guessed_, unmapped_};
}

std::optional<WalkEnd> Unwinder::Walk::run_from_caches(std::size_t max_frames) {
    is_from_caches_ = true;
    const WalkEnd end = run(max_frames);
    return gave_up_ ? std::nullopt : std::optional(end);
}

RuleCache::CodeBefore Unwinder::Walk::code_before(const Mapping& mapping, RuntimeAddress address) {
    const FileOffset offset = mapping.offset_of(address);
    if (const RuleCache::CodeBefore* known = rules_->known_code_before(*mapping.image, offset)) {
        return *known;
    }
    return gives_up() ? RuleCache::CodeBefore{} : rules_->code_before(mapping.image, offset);
}

bool Unwinder::Walk::is_in_system_call() {
    if (sample_->mode != CpuMode::kernel || !cursor_.architecture().may_be_in_system_call(*sample_->stack)) {
        return false;
    }
    const Mapping* mapping = mapping_at(cursor_.address());
    return mapping != nullptr &&
           (mapping->image->is_anonymous() || code_before(*mapping, cursor_.address()).is_system_call);
}

Failure Unwinder::Walk::add_frames(std::size_t max_frames) {
    // More than any window holds. Only signal frames that lead to each other get this far.
    constexpr std::size_t longest_walk = 20'000;
    for (std::size_t steps = 0; std::max(steps, frames_->size()) < longest_walk; ++steps) {
        const RuntimeAddress address = cursor_.address();
        const Mapping* mapping = mapping_at(address);
        if (mapping == nullptr) {
            return end_outside_code();
        }
        const bool is_generated = mapping->image->is_anonymous();
        if (is_generated && gives_up()) {
            return Counter::truncated_no_unwind_data;
        }
        const FrameRule rule = table_rule(*mapping, address, cursor_.arrival());
        if (was_guess_ && !rule.is_signal_frame && rule.kind != Kind::outermost &&
            !follows_call(*mapping, address)) {
            return Counter::truncated_no_unwind_data;
        }
        if (frames_->size() >= max_frames) {
            return Counter::truncated_depth;
        }
        const UserFrame frame = frame_in(*mapping, rule);
        if (LanguageRuntime* runtime = is_generated ? maker_of(address) : nullptr) {
            if (const Failure failure = step_in_runtime(*runtime, frame)) {
                return failure;
            }
            continue;
        }
        frames_->push_back(frame);
        if (sample_->stack->abi == UserAbi::unknown) {
            return Counter::truncated_no_unwind_data;
        }
        if (rule.kind == Kind::outermost || is_scheduling_no_goroutine(rule)) {
            return std::nullopt;
        }
        if (const Failure failure =
                is_generated ? step_from_generated(*mapping) : step_from_file(*mapping, rule)) {
            return failure;
        }
        guessed_ |= was_guess_;
    }
    return Counter::truncated_bad_frame;
}

LanguageRuntime* Unwinder::Walk::maker_of(RuntimeAddress address) const {
    const auto found = std::ranges::find_if(
        code_.runtimes, [&](const auto& runtime) { return runtime->has_generated(*sample_, address); });
    return found != code_.runtimes.end() ? found->get() : nullptr;
}

Failure Unwinder::Walk::step_in_runtime(LanguageRuntime& runtime, const UserFrame& native) {
    if (cursor_.chain()) {
        runtime.name(*sample_, native, *frames_);
        return step_from_generated(*native.mapping);
    }
    was_guess_ = true;  // So that a caller in a file is checked.
    return runtime.step(*sample_, native, cursor_, *frames_);
}

Failure Unwinder::Walk::end_outside_code() {
    if (cursor_.address().value == 0 && cursor_.arrival() == Arrival::call) {
        return is_top_of_fiber() ? std::nullopt : Failure(Counter::truncated_no_unwind_data);
    }
    unmapped_ = was_guess_ ? std::nullopt : std::optional(cursor_.address());
    return was_guess_ ? Counter::truncated_no_unwind_data : Counter::truncated_unmapped;
}

/// Some fibers start with a return address of 0. But so may a step seem to, if it was a guess or if a
/// table is wrong. Then the real return address is near.
bool Unwinder::Walk::is_top_of_fiber() {
    constexpr std::uint64_t words_checked = 32;
    bool is_top = !guessed_ && !cursor_.chain();
    for (std::uint64_t index = 0; index < words_checked && is_top; ++index) {
        is_top = !may_be_return_address(
            cursor_.read(cursor_.stack_pointer() + index * cursor_.word()).value_or(0));
    }
    return is_top;
}

UserFrame Unwinder::Walk::frame_in(const Mapping& mapping, const FrameRule& rule) const {
    // A return address lies past its call. But a handler or a fiber returns to the very start of some code.
    const bool is_exact = cursor_.arrival() == Arrival::interrupted || rule.is_planted ||
                          (rule.is_signal_frame && cursor_.arrival() == Arrival::call) ||
                          cursor_.address() == mapping.start;
    const RuntimeAddress site{cursor_.address().value - (is_exact ? 0 : 1)};
    return {&mapping,
            cursor_.address(),
            site,
            mapping.offset_of(site),
            rule.is_signal_frame,
            mapping.image->is_anonymous(),
            false,
            0,
            cursor_.chain() || base_ ? 0 : cursor_.stack_pointer()};
}

FrameRule Unwinder::Walk::table_rule(const Mapping& mapping, RuntimeAddress address, Arrival arrival) {
    if (mapping.image->is_anonymous()) {
        return {};
    }
    const FileOffset offset = mapping.offset_of(address);
    if (const FrameRule* known = rules_->known_rule(*mapping.image, offset, arrival)) {
        return *known;
    }
    return gives_up() ? FrameRule{.kind = Kind::no_image} : rules_->rule_at(mapping.image, offset, arrival);
}

const Mapping* Unwinder::Walk::mapping_at(RuntimeAddress address) {
    if (last_mapping_ == nullptr || address < last_mapping_->start || address >= last_mapping_->end) {
        const Mapping* found = code_.mappings->find(address);
        last_mapping_ = found != nullptr && found->since <= sample_->time ? found : nullptr;
    }
    return last_mapping_;
}

/// An interpreter pushes its return addresses itself, so any address in generated code may be one.
bool Unwinder::Walk::follows_call(const Mapping& mapping, RuntimeAddress address) {
    return mapping.image->is_anonymous() || code_before(mapping, address).call != CallKind::none;
}

bool Unwinder::Walk::may_be_return_address(std::uint64_t word) {
    const RuntimeAddress address{cursor_.stripped(word)};
    const Mapping* mapping = mapping_at(address);
    return mapping != nullptr && follows_call(*mapping, address);
}

Failure Unwinder::Walk::step(const FrameRule& rule) {
    was_guess_ = rule.is_guess();
    switch (rule.kind) {
        case Kind::offsets:
            return rule.return_at == 0 && rule.is_weak() && may_have_stale_link()
                       ? Counter::truncated_no_unwind_data
                       : cursor_.step(rule);
        case Kind::row:
            return step_by_row(rules_->row_of(rule));
        case Kind::no_image:
            return Counter::truncated_image_unavailable;
        case Kind::no_data:
            return Counter::truncated_no_unwind_data;
        default:
            return Counter::truncated_other_stack;
    }
}

Failure Unwinder::Walk::step_by_frame_pointer() {
    was_guess_ = true;
    return cursor_.step_by_frame_pointer();
}

Failure Unwinder::Walk::step_by_row(const FrameRow& row) {
    std::uint64_t counter_slot = 0;
    const Failure failure = cursor_.step(row, counter_slot);
    if (failure || !row.is_signal_frame) {
        return failure;
    }
    if (gives_up()) {
        return Counter::truncated_other_stack;
    }
    met_signal_frame_ = true;
    if (const StackMemory handler = cursor_.memory(); !cursor_.read(cursor_.stack_pointer())) {
        cursor_.change_stack(caches_->interrupted_
                                 .find(sample_->task, handler,
                                       cursor_.architecture().signal_context(counter_slot),
                                       cursor_.registers())
                                 .value_or(StackMemory{}));
    }
    return std::nullopt;
}

Failure Unwinder::Walk::step_from_file(const Mapping& mapping, const FrameRule& rule) {
    if (rule.kind >= Kind::go_writes_stack_pointer) {
        return step_across_go_stacks(mapping, rule);
    }
    if (const std::optional<ChainPosition> chain = cursor_.chain()) {
        if (rule.has_frame_record && !rule.is_weak()) {
            return step_on_chain(rule);
        }
        const std::optional<StackMemory> base =
            base_ || cursor_.architecture().has_link_register || gives_up()
                ? std::nullopt
                : caches_->bases_.find(*sample_, cursor_);
        if (!base) {
            return chain->why_joined;
        }
        base_ = {frames_->size(), chain->why_joined};
        cursor_.leave_chain(*base);
    }
    if (!rule.is_weak()) {
        return step(rule);
    }
    if (has_own_frame_pointer()) {
        return step_by_frame_pointer();
    }
    return step_to_stack_start() ? std::nullopt : step(rule);
}

Failure Unwinder::Walk::step_on_chain(const FrameRule& rule) {
    was_guess_ = rule.is_guess();
    return cursor_.step_on_chain();
}

WalkEnd Unwinder::walk(const Sample& sample, const SampledCode& code, std::size_t max_frames,
                       std::vector<UserFrame>& frames) {
    rules_.trim();
    frames.clear();
    return Walk(*this, sample, code, frames).run(max_frames);
}

std::optional<WalkEnd> Unwinder::walk_from_caches(const Sample& sample, const MappingSet& mappings,
                                                  std::size_t max_frames, std::vector<UserFrame>& frames) {
    frames.clear();
    return Walk(*this, sample, {&mappings}, frames).run_from_caches(max_frames);
}

void Unwinder::note_used(const Sample& sample, const WalkEnd& end) {
    if (!end.cut) {
        interrupted_.forget(sample.task.tid);
    }
}

}  // namespace op
