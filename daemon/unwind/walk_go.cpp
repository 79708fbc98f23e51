// Steps from Go's system stack to the goroutine's. See go_stacks.h.
#include "daemon/unwind/walk.h"

#include <utility>

namespace op {

/// A goroutine that was asked to yield has left the thread to the scheduler.
bool Unwinder::Walk::is_scheduling_no_goroutine(const FrameRule& rule) const {
    const std::optional<Goroutine>& goroutine = sample_->stack->goroutine;
    return rule.kind == Kind::go_grows_stack && goroutine && goroutine->stack_pointer == 0;
}

Failure Unwinder::Walk::step_across_go_stacks(const Mapping& mapping, FrameRule rule) {
    constexpr std::uint64_t max_frame_size = std::uint64_t{1} << 20U;
    const Kind kind = std::exchange(rule.kind, Kind::offsets);
    const Goroutine goroutine = sample_->stack->goroutine.value_or(Goroutine{});
    const bool has_goroutine = !cursor_.chain() && cursor_.read(goroutine.stack_pointer);
    was_guess_ = false;
    if (kind == Kind::go_grows_stack) {
        if (!has_goroutine) {
            return Counter::truncated_other_stack;
        }
        cursor_.set_stack_pointer(goroutine.stack_pointer);
        cursor_.return_to({goroutine.program_counter});
        return std::nullopt;
    }
    // The frame pointer is on the system stack if the call was made from there.
    // On arm64 it is just below the stack pointer, and older versions clear it.
    const bool has_link = cursor_.architecture().has_link_register;
    if (kind == Kind::go_calls_on_system_stack && has_goroutine &&
        (cursor_.frame_pointer() + (has_link ? 8 : 0) - goroutine.stack_pointer < max_frame_size ||
         (has_link && cursor_.frame_pointer() == 0))) {
        cursor_.set_stack_pointer(goroutine.stack_pointer);
        return step(rule);
    }
    if (!rule.has_frame_record) {
        return has_link ? Counter::truncated_other_stack : step_to_go_call_site(mapping);
    }
    // In an epilogue, the frame pointer is the caller's already.
    const std::uint64_t record = cursor_.stack_pointer() + static_cast<std::uint64_t>(rule.cfa_offset) -
                                 rule.return_at - cursor_.word();
    if (!cursor_.chain() &&
        (cursor_.frame_pointer() == record ||
         (cursor_.arrival() == Arrival::interrupted && cursor_.read(record) == cursor_.frame_pointer()))) {
        return step(rule);
    }
    return cursor_.join_chain(cursor_.frame_pointer(), Counter::truncated_other_stack)
               ? cursor_.step_on_chain()
               : Counter::truncated_other_stack;
}

Failure Unwinder::Walk::step_to_go_call_site(const Mapping& mapping) {
    const std::optional<RuntimeAddress> beyond =
        cursor_.join_chain(cursor_.frame_pointer(), Counter::truncated_other_stack) ? cursor_.next_on_chain()
                                                                                    : std::nullopt;
    if (!beyond || mapping_at(*beyond) != &mapping || gives_up()) {
        return Counter::truncated_other_stack;
    }
    const UserFrame& own = frames_->back();
    const UserFrame& callee = (*frames_)[std::max<std::size_t>(frames_->size(), 2) - 2];
    const std::optional<std::int64_t> distance = rules_->go_call_site(
        mapping.image,
        {callee.mapping == &mapping ? callee.offset : FileOffset{}, own.offset, mapping.offset_of(*beyond)});
    if (!distance) {
        return Counter::truncated_other_stack;
    }
    cursor_.return_to(own.site + static_cast<std::uint64_t>(*distance));
    return std::nullopt;
}

}  // namespace op
