// On arm64 a frame record is at the top of each frame, as on x86. But until a method has saved its return
// address, and after it has restored it, that is only in the link register.
#include "daemon/runtimes/jvm/hotspot_step.h"
#include "libop/elf/arm64_instruction.h"

namespace op {
namespace {

class Arm64HotSpotStep : public HotSpotStep {
public:
    using HotSpotStep::HotSpotStep;

private:
    static constexpr Register x9 = 1;
    static constexpr Register x13 = 9;
    static constexpr Register x19 = 3;
    static constexpr Register x20 = 12;
    static constexpr Register x22 = 14;
    static constexpr std::uint64_t fixed_frame_size = 80;
    static constexpr std::uint64_t step = Arm64Instruction::size;

    [[nodiscard]] std::uint64_t link() const { return cursor_->stripped(value_of(reg::link)); }
    [[nodiscard]] bool has_saved_link() const {
        return fp() >= sp() && cursor_->stripped(word_at(fp() + 8)) == link();
    }
    /// The caller's stack pointer, on the way into the interpreter.
    [[nodiscard]] std::uint64_t sender_sp() const {
        return value_of(code_->layout().version < 20 ? x13 : x19);
    }

    [[nodiscard]] bool is_after_call(const CodeBlob& blob, std::uint64_t address) const override {
        return address % step == 0 && Arm64Instruction(blob.code_at(address - step)).is_call();
    }

    /// Around a call of C++, two registers may be pushed.
    [[nodiscard]] std::uint64_t pushed_for_call(const CodeBlob& blob) const override {
        const auto pushes = [&](std::uint64_t back) {
            const Arm64Instruction before(blob.code_at(address() - back * step));
            return before.stack_change() == -16 && before.transfer() &&
                   before.destination() != Arm64Instruction::fp;
        };
        constexpr std::array<std::uint64_t, 4> places{2, 3, 4, 5};
        return Arm64Instruction(blob.code_at(address() - step)).is_indirect_call() &&
                       std::ranges::any_of(places, pushes)
                   ? 16
                   : 0;
    }

    bool try_without_frame() override { return !has_saved_link() && try_caller({link(), sp(), fp()}); }

    static bool moves_frame_record(Arm64Instruction instruction) {
        return instruction.base() == Arm64Instruction::sp &&
               instruction.destination() == Arm64Instruction::fp &&
               instruction.transfer().value_or(Arm64Instruction::Transfer{}).second == Arm64Instruction::lr;
    }

    /// In a prologue, or after an epilogue: the caller, by the instructions that come next.
    [[nodiscard]] std::optional<Caller> caller_ahead(const CodeBlob& blob) const {
        constexpr std::uint64_t longest_prologue = 24 * step;
        constexpr std::uint64_t smallest_pushed_frame = 528;
        const bool is_near_entry = address() < std::max(blob.frame_complete, blob.code_start + 64);
        std::uint64_t stack = sp();
        for (std::uint64_t at = address(); at < address() + longest_prologue; at += step) {
            const Arm64Instruction next(blob.code_at(at));
            const auto transfer = next.transfer().value_or(Arm64Instruction::Transfer{});
            const std::uint64_t record = stack + static_cast<std::uint64_t>(transfer.offset);
            if (moves_frame_record(next) && transfer.is_load) {
                return Caller{word_at(record + 8), record + 16, word_at(record)};
            }
            if (next.is_return()) {
                return Caller{link(), stack, fp()};
            }
            if (moves_frame_record(next)) {
                const bool is_prologue =
                    transfer.base_change == 0 || is_near_entry || blob.frame_size >= smallest_pushed_frame;
                return is_prologue ? std::optional(Caller{link(), record + 16, fp()}) : std::nullopt;
            }
            const bool leaves =
                next.is_call() || next.is_indirect_jump() || next.is_direct_jump() || next.is_trap();
            if ((leaves && !is_near_entry) || next.is(0x910003bf)) {  // mov sp, x29
                break;
            }
            stack += static_cast<std::uint64_t>(next.stack_change());
        }
        return std::nullopt;
    }

    Failure step_interrupted_method(const CodeBlob& blob) override {
        if (address() >= blob.stubs_start && try_caller({link(), sp(), fp()})) {
            return std::nullopt;  // It has called one of its own stubs.
        }
        name(&blob);
        const std::optional<Caller> ahead = caller_ahead(blob);
        // A large frame's record is pushed first, and a few instructions push more than the frame.
        const Arm64Instruction last(blob.code_at(address() - step));
        const bool has_only_record = (moves_frame_record(last) && last.stack_change() < 0) ||
                                     (last.is(0x910003fd) && address() < blob.frame_complete);  // mov x29, sp
        if ((ahead && try_caller(*ahead)) || try_frame_of(has_only_record ? 16 : blob.frame_size)) {
            return std::nullopt;
        }
        // Its return address may lie beyond the copy.
        return !ahead && !cursor_->read(sp() + blob.frame_size - 8) ? step_by_size(blob.frame_size)
                                                                    : Counter::truncated_no_unwind_data;
    }

    /// One that leads to the interpreter moves the stack pointer, and keeps the old one.
    Failure step_adapter() override {
        return try_caller({link(), sp(), fp()}) || try_caller({link(), sender_sp(), fp()})
                   ? Failure()
                   : Counter::truncated_no_unwind_data;
    }

    Failure step_interpreter(const CodeBlob& interpreter) override {
        const BytecodePlaces bytecode{72, x22};
        if (!is_leaf_) {
            return step_interpreted_frame(bytecode);
        }
        const bool has_record = fp() >= sp() && is_return_address(word_at(fp() + 8));
        // All of a new frame is written before the frame pointer is set, but for these two slots.
        if (has_record && fp() - sp() == fixed_frame_size && has_saved_link() &&
            sender_sp() - fp() < 8 * max_gap) {
            return step_new_interpreted_frame(word_at(fp() - method_slot), sender_sp());
        }
        if (has_record && fp() == sp()) {  // It is returning. That time is its caller's.
            const Caller caller{word_at(fp() + 8), value_of(code_->layout().version < 18 ? x20 : x9),
                                word_at(fp())};
            return try_caller(caller) ? Failure() : give_up();
        }
        const bool comes_from_interpreter = link() >= interpreter.start && link() < interpreter.end;
        if (has_record && (cursor_->read(fp() - last_sp_slot) == 0 || comes_from_interpreter)) {
            return step_interpreted_frame(bytecode);
        }
        // Before a callee has its frame, or after.
        for (const std::uint64_t stack_pointer : {sender_sp(), sp(), value_of(x20)}) {
            if (!comes_from_interpreter && try_caller({link(), stack_pointer, fp()})) {
                return std::nullopt;
            }
        }
        return give_up();
    }
};

}  // namespace

Failure step_in_arm64_hotspot(const HotSpotStep::Context& context) {
    return Arm64HotSpotStep(context).run();
}

}  // namespace op
