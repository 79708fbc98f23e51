#include "daemon/unwind/unwinder.h"

#include "daemon/unwind/dwarf_expression.h"

#include <bit>

namespace op {
namespace {

using x86::program_counter;
using x86::stack_pointer;

/// More than any window holds. Only signal frames that lead to each other get this far.
constexpr std::size_t longest_walk = 20'000;

constexpr FrameRule no_rule;

using Failure = std::optional<Counter>;

const FrameRule& frame_pointer_rule(unsigned word) {
    const auto compile = [](unsigned size) {
        FrameRule rule = compact_rule(x86::frame_pointer_row(size), size).value_or(FrameRule{});
        rule.is_guess = true;
        return rule;
    };
    static const std::array rules{compile(4), compile(8)};
    return rules.at(word / 8);
}

class Walk {
public:
    Walk(const Sample& sample, const MappingSet& code, RuleCache& rules, InterruptedStacks& interrupted)
        : sample_(&sample),
          code_(&code),
          rules_(&rules),
          interrupted_(&interrupted),
          registers_(sample.stack->registers),
          memory_{0, sample.stack->user_bytes, sample.stack->abi == UserAbi::bits32 ? 4U : 8U} {
        for (std::uint64_t& value : registers_) {
            value = memory_.wrapped(value);
        }
        memory_.start = registers_[stack_pointer];
    }

    WalkEnd run(std::size_t max_frames, std::vector<UserFrame>& frames) {
        if (is_in_system_call()) {
            arrival_ = Arrival::system_call;
        }
        const Failure cut = add_frames(max_frames, frames);
        if (!met_signal_frame_ && !cut) {
            interrupted_->forget(sample_->task.tid);
        }
        return {cut, guessed_, unmapped_};
    }

private:
    bool is_in_system_call() {
        if (sample_->mode != CpuMode::kernel || !x86::may_be_in_system_call(*sample_->stack)) {
            return false;
        }
        const RuntimeAddress address{registers_[program_counter]};
        const Mapping* mapping = mapping_at(address);
        return mapping != nullptr && (mapping->image->is_anonymous() ||
                                      rules_->call_before(mapping->image, mapping->offset_of(address),
                                                          Arrival::system_call) == x86::CallKind::system);
    }

    Failure add_frames(std::size_t max_frames, std::vector<UserFrame>& frames) {
        for (bool was_guess = false; frames.size() < longest_walk;) {
            const RuntimeAddress address{registers_[program_counter]};
            const Mapping* mapping = mapping_at(address);
            if (mapping == nullptr) {
                return was_guess ? Counter::truncated_no_unwind_data : note_unmapped(address);
            }
            const bool is_generated = mapping->image->is_anonymous();
            const FileOffset offset = mapping->offset_of(address);
            const FrameRule& own = is_generated ? no_rule : rules_->rule_at(mapping->image, offset, arrival_);
            if (was_guess && !may_be_returned_to(*mapping, offset, own)) {
                return Counter::truncated_no_unwind_data;
            }
            if (frames.size() >= max_frames) {
                return Counter::truncated_depth;
            }
            frames.push_back({mapping, address, site_of(offset, own), own.is_signal_frame});

            const FrameRule& rule = is_generated ? rule_for_generated_code() : own;
            if (rule.kind == FrameRule::Kind::outermost) {
                return std::nullopt;
            }
            if (const Failure failure = step(rule)) {
                return failure;
            }
            was_guess = rule.is_guess;
            guessed_ |= was_guess;
            if (registers_[program_counter] == 0 && arrival_ == Arrival::call) {
                return was_guess ? Failure(Counter::truncated_no_unwind_data) : std::nullopt;
            }
        }
        return Counter::truncated_bad_frame;
    }

    Counter note_unmapped(RuntimeAddress address) {
        unmapped_ = address;
        return Counter::truncated_unmapped;
    }

    bool may_be_returned_to(const Mapping& mapping, FileOffset offset, const FrameRule& rule) {
        return mapping.image->is_anonymous() || rule.is_signal_frame ||
               rules_->call_before(mapping.image, offset) != x86::CallKind::none;
    }

    /// A return address lies past its call. But a handler returns to the very start of its signal frame's
    /// code.
    [[nodiscard]] FileOffset site_of(FileOffset offset, const FrameRule& rule) const {
        const bool is_exact =
            arrival_ == Arrival::interrupted || (rule.is_signal_frame && arrival_ == Arrival::call);
        return {offset.value - (is_exact || offset.value == 0 ? 0 : 1)};
    }

    const Mapping* mapping_at(RuntimeAddress address) {
        if (last_mapping_ == nullptr || address < last_mapping_->start || address >= last_mapping_->end) {
            const Mapping* found = code_->find(address);
            last_mapping_ = found != nullptr && found->since <= sample_->time ? found : nullptr;
        }
        return last_mapping_;
    }

    /// What the word in a slot of the stack returns to, if that is a file's code.
    x86::CallKind call_returned_to(std::uint64_t slot) {
        const RuntimeAddress address{memory_.read(slot).value_or(0)};
        const Mapping* mapping = mapping_at(address);
        return mapping != nullptr ? rules_->call_before(mapping->image, mapping->offset_of(address))
                                  : x86::CallKind::none;
    }

    /// Frame pointers, unless it is a leaf that a file's code called, and has made no frame.
    const FrameRule& rule_for_generated_code() {
        FrameRule& rule = generated_rule_ = frame_pointer_rule(memory_.word);
        const std::uint64_t by_frame_pointer = registers_[x86::frame_pointer] + memory_.word;
        if (arrival_ != Arrival::call &&
            call_returned_to(registers_[stack_pointer]) == x86::CallKind::indirect) {
            const Mapping* other = mapping_at({memory_.read(by_frame_pointer).value_or(0)});
            if (other == nullptr || !other->image->is_anonymous()) {
                rule.cfa_register = stack_pointer;
                rule.cfa_offset = static_cast<std::int32_t>(memory_.word);
                rule.saved_mask = 0;
            }
        }
        return rule;
    }

    [[nodiscard]] Counter failure_to_read(std::uint64_t address, bool is_guess) const {
        // No window is this large, so the address is not on the stack at all.
        constexpr std::uint64_t farthest = std::uint64_t{8} << 20U;
        if (address - memory_.start > farthest) {
            return is_guess ? Counter::truncated_no_unwind_data : Counter::truncated_bad_frame;
        }
        if (sample_->stack->shortened) {
            return Counter::truncated_shortened;
        }
        return sample_->stack->fills_window ? Counter::truncated_window : Counter::truncated_unreadable_stack;
    }

    Failure step(const FrameRule& rule) {
        switch (rule.kind) {
            case FrameRule::Kind::offsets:
                return step_by_offsets(rule);
            case FrameRule::Kind::row:
                return step_by_row(rules_->row_of(rule));
            case FrameRule::Kind::no_image:
                return Counter::truncated_image_unavailable;
            default:
                return Counter::truncated_no_unwind_data;
        }
    }

    Failure step_by_offsets(const FrameRule& rule) {
        const std::uint64_t cfa = memory_.wrapped(registers_[rule.cfa_register] +
                                                  static_cast<std::uint64_t>(std::int64_t{rule.cfa_offset}));
        const std::uint64_t return_slot = cfa - memory_.word;
        if (cfa <= registers_[stack_pointer] || (rule.needs_aligned_cfa && cfa % x86::call_alignment != 0)) {
            return rule.is_guess ? Counter::truncated_no_unwind_data : Counter::truncated_bad_frame;
        }
        if (!memory_.holds(return_slot)) {
            return failure_to_read(return_slot, rule.is_guess);
        }
        // Local copies, as the compiler must assume that a store to registers_ changes the other members.
        const StackMemory memory = memory_;
        const std::uint64_t lowest = std::max(registers_[stack_pointer], memory.start);
        registers_[program_counter] = memory.word_at(return_slot);
        for (unsigned mask = rule.saved_mask; mask != 0; mask &= mask - 1) {
            const auto index = static_cast<std::size_t>(std::countr_zero(mask));
            const std::uint64_t slot = cfa - std::uint64_t{rule.saved_at[index]} * memory.word;
            // In an epilogue, tables go on naming slots that have been popped.
            if (slot >= lowest && slot <= return_slot) {
                registers_[x86::preserved[index]] = memory.word_at(slot);
            }
        }
        registers_[stack_pointer] = cfa;
        arrival_ = Arrival::call;
        return std::nullopt;
    }

    struct Recovered : ExpressionResult {
        std::uint64_t slot = 0;
    };

    [[nodiscard]] Recovered recover(const RegisterRule& rule, std::optional<std::uint64_t> cfa) const {
        const auto offset = static_cast<std::uint64_t>(rule.offset);
        ExpressionResult result;
        switch (rule.kind) {
            case RegisterRule::Kind::from_register:
                return {{memory_.wrapped(registers_.at(rule.base) + offset)}};
            case RegisterRule::Kind::is_offset:
                return {{memory_.wrapped(cfa.value_or(0) + offset)}};
            case RegisterRule::Kind::is_expression:
                return {evaluate_expression(rule.expression, registers_, memory_, cfa)};
            case RegisterRule::Kind::saved_at_offset:
                result.value = memory_.wrapped(cfa.value_or(0) + offset);
                break;
            case RegisterRule::Kind::saved_at_expression:
                result = evaluate_expression(rule.expression, registers_, memory_, cfa);
                break;
            default:
                break;
        }
        return result.value ? Recovered{{memory_.read(*result.value), result.value}, *result.value}
                            : Recovered{result};
    }

    [[nodiscard]] Counter failure_of(const ExpressionResult& result) const {
        return result.unreadable ? failure_to_read(*result.unreadable, false) : Counter::truncated_bad_frame;
    }

    Failure step_by_row(const FrameRow& row) {
        const Recovered cfa = recover(row.cfa, std::nullopt);
        if (!cfa.value) {
            return failure_of(cfa);
        }
        const Recovered counter = recover(row.registers[program_counter], cfa.value);
        if (!counter.value) {
            return failure_of(counter);
        }
        UserRegisters caller = registers_;
        caller[stack_pointer] = *cfa.value;
        for (std::size_t name = 0; name < register_count; ++name) {
            caller.at(name) = recover(row.registers.at(name), cfa.value).value.value_or(caller.at(name));
        }
        // Only the innermost function can have its return address in a register, as vfork does.
        const std::uint64_t least = registers_[stack_pointer] + (arrival_ == Arrival::call ? 1 : 0);
        if (!row.is_signal_frame && caller[stack_pointer] < least) {
            return Counter::truncated_bad_frame;
        }
        registers_ = caller;
        arrival_ = row.is_signal_frame ? Arrival::interrupted : Arrival::call;
        return row.is_signal_frame ? leave_handler(counter.slot) : std::nullopt;
    }

    Failure leave_handler(std::uint64_t counter_slot) {
        met_signal_frame_ = true;
        if (memory_.holds(registers_[stack_pointer])) {
            return std::nullopt;
        }
        const std::optional<StackMemory> other =
            interrupted_->find(sample_->task, memory_, counter_slot, registers_);
        if (!other) {
            return Counter::truncated_other_stack;
        }
        memory_ = *other;
        return std::nullopt;
    }

    const Sample* sample_;
    const MappingSet* code_;
    RuleCache* rules_;
    InterruptedStacks* interrupted_;
    UserRegisters registers_;
    StackMemory memory_;
    Arrival arrival_ = Arrival::interrupted;
    FrameRule generated_rule_;
    bool guessed_ = false;
    bool met_signal_frame_ = false;
    const Mapping* last_mapping_ = nullptr;
    std::optional<RuntimeAddress> unmapped_;
};

}  // namespace

WalkEnd Unwinder::walk(const Sample& sample, const MappingSet& code, std::size_t max_frames,
                       std::vector<UserFrame>& frames) {
    rules_.trim();
    frames.clear();
    return Walk(sample, code, rules_, interrupted_).run(max_frames, frames);
}

}  // namespace op
