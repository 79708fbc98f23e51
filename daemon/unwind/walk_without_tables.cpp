// Steps out of assembly and generated code, only where the caller is shown to be the next one.
#include "daemon/unwind/walk.h"

namespace op {

/// A function that keeps no frame pointer has its return address below the one that the register leads
/// to.
bool Unwinder::Walk::has_own_frame_pointer() {
    constexpr std::uint64_t max_frame_size = 65536;
    const unsigned word = cursor_.word();
    const std::uint64_t end = cursor_.frame_pointer();
    std::uint64_t slot = cursor_.stack_pointer();
    if (end - slot > max_frame_size || (end - slot) % word != 0) {
        return false;
    }
    if (cursor_.architecture().has_link_register && cursor_.arrival() != Arrival::call) {
        return has_saved_link();
    }
    // Code that realigns the stack for its callee leaves padding, and a copy of the return address.
    if (cursor_.arrival() == Arrival::call && end - slot >= word &&
        cursor_.read(slot + word) == cursor_.address().value) {
        slot += word;
    }
    for (; slot < end; slot += word) {
        const std::optional<std::uint64_t> value = cursor_.read(slot);
        if (!value || (value != cursor_.address().value && may_be_return_address(*value))) {
            return false;
        }
    }
    return true;
}

/// Until a function has made a frame record, its return address is only in the link register.
bool Unwinder::Walk::has_saved_link() {
    const std::uint64_t link = cursor_.stripped(cursor_.registers()[reg::link]);
    return link == cursor_.stripped(cursor_.read(cursor_.frame_pointer() + cursor_.word()).value_or(0)) ||
           !may_be_return_address(link);
}

/// After a call of its own, the link register leads back into the function itself.
bool Unwinder::Walk::may_have_stale_link() const {
    constexpr std::uint64_t max_function_size = 32768;
    return cursor_.stripped(cursor_.registers()[reg::link]) - cursor_.address().value + max_function_size <
           2 * max_function_size;
}

/// For a function that never returns: whether the next return address on the stack is the outermost one.
bool Unwinder::Walk::step_to_stack_start() {
    constexpr std::uint64_t max_words = 64;
    if (cursor_.architecture().has_link_register && cursor_.arrival() != Arrival::call) {
        return false;
    }
    const unsigned word = cursor_.word();
    for (std::uint64_t index = 0; index < max_words; ++index) {
        const RuntimeAddress address{
            cursor_.stripped(cursor_.read(cursor_.stack_pointer() + index * word).value_or(0))};
        const Mapping* mapping = mapping_at(address);
        if (mapping == nullptr) {
            continue;
        }
        const FrameRule rule = table_rule(*mapping, address, Arrival::call);
        if (rule.kind == Kind::outermost && (rule.is_planted || follows_call(*mapping, address))) {
            cursor_.return_to(address);
            return was_guess_ = true;
        }
        if (follows_call(*mapping, address)) {
            return false;
        }
    }
    return false;
}

FrameRule Unwinder::Walk::generated_rule(const Mapping& mapping, RuntimeAddress address, Arrival arrival) {
    return caches_->generated_.rule_at(*sample_, mapping, code_.jit_tables, address, arrival);
}

Failure Unwinder::Walk::step_from_generated(const Mapping& mapping) {
    // First, as it needs nothing from the process.
    if (!cursor_.chain() &&
        ((code_.frames == FrameStyle::frame_pointers && cursor_.arrival() == Arrival::call) ||
         has_own_frame_pointer() || is_innermost_hotspot_frame())) {
        callee_ = {frames_->size(), &mapping, cursor_.address(), cursor_.arrival()};
        return step_by_frame_pointer();
    }
    const FrameRule rule = generated_rule(mapping, cursor_.address(), cursor_.arrival());
    if (const std::optional<ChainPosition>& chain = cursor_.chain()) {
        return rule.has_frame_record && !rule.is_weak() ? step_on_chain(rule) : chain->why_joined;
    }
    if (rule.kind == Kind::offsets && rule.cfa_register == reg::stack_pointer && !settle_stack_pointer()) {
        return Counter::truncated_no_unwind_data;
    }
    return step(rule);
}

/// Below its frame record, HotSpot's interpreter saves its caller's stack pointer, and then its own,
/// which is 0 unless it has called Java code.
bool Unwinder::Walk::is_innermost_hotspot_frame() {
    const std::uint64_t record = cursor_.frame_pointer();
    const std::uint64_t word = cursor_.word();
    return code_.frames == FrameStyle::hotspot && record - cursor_.stack_pointer() < max_variables_size &&
           cursor_.read(record - 2 * word) == 0 &&
           cursor_.read(record - word).value_or(0) - (record + 2 * word) < max_variables_size;
}

/// An interpreted callee, which has no way to a return, keeps its variables above its return address.
/// HotSpot's interpreter saves the caller's stack pointer just below its frame record.
bool Unwinder::Walk::settle_stack_pointer() {
    if (code_.frames != FrameStyle::hotspot || !callee_ || callee_->frames + 1 != frames_->size() ||
        !generated_rule(*callee_->mapping, callee_->address, callee_->arrival).is_weak()) {
        return true;
    }
    const std::uint64_t saved =
        cursor_.read(cursor_.stack_pointer() - std::uint64_t{3} * cursor_.word()).value_or(0);
    if (saved - cursor_.stack_pointer() > max_variables_size) {
        return false;
    }
    cursor_.set_stack_pointer(saved);
    return true;
}

}  // namespace op
