#include "daemon/unwind/frame_cursor.h"

#include <algorithm>
#include <bit>

namespace op {

FrameCursor::FrameCursor(const StackCopy& stack, std::uint64_t code_end)
    : stack_(&stack),
      architecture_(&Architecture::of(stack.abi)),
      registers_(stack.registers),
      memory_{0, stack.user_bytes, architecture_->word} {
    for (std::uint64_t& value : registers_) {
        value = memory_.wrapped(value);
    }
    memory_.start = stack_pointer();
    sampled_ = memory_;
    // Kernels differ in how many bits an address has, but all put the vdso in the top half.
    if (architecture_->has_link_register) {
        address_mask_ >>= std::countl_zero(code_end | stack_pointer() | UINT32_MAX);
    }
}

bool FrameCursor::find_memory(std::uint64_t address) {
    constexpr std::size_t page_size = StackCopy::page_size;
    StackMemory found = other_ && other_->holds(address) ? *other_ : sampled_;
    const std::span<const std::uint64_t> pages = stack_->page_addresses;
    for (std::size_t first = 0, end = 1; end <= pages.size() && !found.holds(address); ++end) {
        if (end == pages.size() || pages[end] != pages[end - 1] + page_size) {
            found = {pages[first], stack_->page_bytes.subspan(first * page_size, (end - first) * page_size),
                     word()};
            first = end;
        }
    }
    memory_ = found.holds(address) ? found : memory_;
    return found.holds(address);
}

void FrameCursor::return_to(RuntimeAddress address) {
    registers_[reg::program_counter] = stripped(address.value);
    arrival_ = Arrival::call;
}

void FrameCursor::change_stack(StackMemory memory) {
    memory.word = word();
    other_ = memory;
}

void FrameCursor::leave_chain(const StackMemory& memory) {
    chain_.reset();
    change_stack(memory);
    registers_[reg::frame_pointer] = read(memory.start).value_or(0);
    set_stack_pointer(memory.start + std::uint64_t{2} * word());
}

Counter FrameCursor::failure_to_read(std::uint64_t address, bool is_guess) const {
    // No window is this large, so the address is not on the stack at all.
    constexpr std::uint64_t farthest = std::uint64_t{8} << 20U;
    if (other_) {
        return Counter::truncated_other_stack;
    }
    if (address - sampled_.start > farthest) {
        return is_guess ? Counter::truncated_no_unwind_data : Counter::truncated_bad_frame;
    }
    if (stack_->shortened) {
        return Counter::truncated_shortened;
    }
    // With pages from beyond a hole, it is their number that ran out.
    const bool is_past_pages = !stack_->page_addresses.empty() && address > stack_->page_addresses.back();
    return stack_->fills_window || is_past_pages ? Counter::truncated_window
                                                 : Counter::truncated_unreadable_stack;
}

bool FrameCursor::join_chain(std::uint64_t frame_record, Counter why) {
    // The kernel started from the sample's frame pointer, so its way can be retraced through the copy.
    std::optional<std::uint64_t> at = memory_.wrapped(stack_->registers[reg::frame_pointer]);
    for (std::size_t index = 0; at && !chain_ && index < stack_->user_frames.size();
         ++index, at = read(*at)) {
        if (at == frame_record) {
            chain_ = {frame_record, index, index, why};
        }
    }
    return chain_.has_value();
}

std::optional<RuntimeAddress> FrameCursor::next_on_chain() const {
    return chain_ && chain_->next < stack_->user_frames.size()
               ? std::optional(RuntimeAddress{stripped(stack_->user_frames[chain_->next])})
               : std::nullopt;
}

Failure FrameCursor::step_on_chain() {
    const std::optional<RuntimeAddress> next = next_on_chain();
    if (!chain_ || !next) {
        return chain_.value_or(ChainPosition{}).why_joined;
    }
    ++chain_->next;
    return_to(*next);
    return std::nullopt;
}

Failure FrameCursor::step_beyond_copy(const FrameRule& rule, std::uint64_t cfa) {
    const std::uint64_t return_slot = cfa - rule.return_at;
    const Counter why = failure_to_read(cfa <= stack_pointer() ? 0 : return_slot, rule.is_guess());
    return rule.has_frame_record && join_chain(return_slot - word(), why) ? step_on_chain() : why;
}

Failure FrameCursor::step(const FrameRule& rule) {
    std::uint64_t cfa = memory_.wrapped(registers_[rule.cfa_register] +
                                        static_cast<std::uint64_t>(std::int64_t{rule.cfa_offset}));
    if (!knows_stack_pointer_ && rule.cfa_register == reg::stack_pointer) {
        if (!rule.has_frame_record) {
            return Counter::truncated_no_unwind_data;
        }
        cfa = frame_pointer() + word() + rule.return_at;
    }
    const std::uint64_t return_slot = cfa - rule.return_at;
    const bool is_in_link = rule.return_at == 0;
    if ((rule.evidence == Evidence::return_after_call && cfa % call_alignment != 0) ||
        (is_in_link && (arrival_ == Arrival::call || cfa < stack_pointer()))) {
        return Counter::truncated_no_unwind_data;
    }
    if (!is_in_link && (cfa <= stack_pointer() || !reach(return_slot))) {
        return step_beyond_copy(rule, cfa);
    }
    // Local copies, as the compiler must assume that a store to registers_ changes the other members.
    const StackMemory memory = memory_;
    // In an epilogue, tables go on naming slots that have been popped.
    const std::uint64_t lowest = arrival_ == Arrival::call ? 0 : stack_pointer();
    for (unsigned mask = rule.saved_mask; mask != 0; mask &= mask - 1) {
        const auto index = static_cast<std::size_t>(std::countr_zero(mask));
        const std::uint64_t slot =
            return_slot - static_cast<std::uint64_t>(std::int64_t{rule.saved_at[index]} * memory.word);
        if (slot >= lowest && memory.holds(slot)) {
            registers_[reg::preserved[index]] = memory.word_at(slot);
        }
    }
    set_stack_pointer(cfa);
    knows_stack_pointer_ = true;
    return_to({is_in_link ? registers_[reg::link] : memory.word_at(return_slot)});
    return std::nullopt;
}

Failure FrameCursor::step_by_frame_pointer() {
    const Failure failure = step(frame_pointer_rule(word()));
    knows_stack_pointer_ = !architecture_->has_link_register;
    return failure;
}

ExpressionResult FrameCursor::evaluate(const RegisterRule& rule, std::optional<std::uint64_t> cfa) {
    const ExpressionResult result =
        evaluate_expression(rule.expression, *architecture_, registers_, memory_, cfa);
    return !result.value && result.unreadable && reach(*result.unreadable)
               ? evaluate_expression(rule.expression, *architecture_, registers_, memory_, cfa)
               : result;
}

FrameCursor::Recovered FrameCursor::recover(const RegisterRule& rule, std::optional<std::uint64_t> cfa) {
    const auto offset = static_cast<std::uint64_t>(rule.offset);
    ExpressionResult result;
    switch (rule.kind) {
        case RegisterRule::Kind::from_register:
            return {{memory_.wrapped(registers_.at(rule.base) + offset)}};
        case RegisterRule::Kind::is_offset:
            return {{memory_.wrapped(cfa.value_or(0) + offset)}};
        case RegisterRule::Kind::is_expression:
            return {evaluate(rule, cfa)};
        case RegisterRule::Kind::saved_at_offset:
            result.value = memory_.wrapped(cfa.value_or(0) + offset);
            break;
        case RegisterRule::Kind::saved_at_expression:
            result = evaluate(rule, cfa);
            break;
        default:
            break;
    }
    return result.value ? Recovered{{read(*result.value), result.value}, *result.value} : Recovered{result};
}

Failure FrameCursor::step(const FrameRow& row, std::uint64_t& counter_slot) {
    const bool is_guess = row.evidence != Evidence::table;
    const Counter wrong_row = is_guess ? Counter::truncated_no_unwind_data : Counter::truncated_bad_frame;
    const RegisterRule& return_address = row.registers[reg::program_counter];
    const bool needs_link = architecture_->has_link_register && return_address.base == reg::link &&
                            return_address.kind == RegisterRule::Kind::from_register;
    if ((needs_link && arrival_ == Arrival::call) ||
        (!knows_stack_pointer_ && row.cfa.base != reg::frame_pointer)) {
        return Counter::truncated_no_unwind_data;
    }
    const Recovered cfa = recover(row.cfa, std::nullopt);
    const Recovered counter = cfa.value ? recover(return_address, cfa.value) : cfa;
    if (!cfa.value || !counter.value) {
        return counter.unreadable ? failure_to_read(*counter.unreadable, is_guess) : wrong_row;
    }
    UserRegisters caller = registers_;
    caller[reg::stack_pointer] = *cfa.value;
    for (std::size_t name = 0; name < register_count; ++name) {
        caller.at(name) = recover(row.registers.at(name), cfa.value).value.value_or(caller.at(name));
    }
    // Only the innermost function can have its return address in a register, as vfork does.
    const std::uint64_t least = stack_pointer() + (arrival_ == Arrival::call ? 1 : 0);
    if (!row.is_signal_frame && caller[reg::stack_pointer] < least) {
        return wrong_row;
    }
    registers_ = caller;
    registers_[reg::program_counter] = stripped(address().value);
    knows_stack_pointer_ = true;
    arrival_ = row.is_signal_frame ? Arrival::interrupted : Arrival::call;
    counter_slot = counter.slot;
    return std::nullopt;
}

}  // namespace op
