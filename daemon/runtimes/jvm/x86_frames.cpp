#include "daemon/runtimes/jvm/hotspot_step.h"

namespace op {
namespace {

bool starts_with_any(std::string_view code, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return code.starts_with(start); });
}

class X86HotSpotStep : public HotSpotStep {
public:
    using HotSpotStep::HotSpotStep;

private:
    static constexpr Register rax = 0;
    static constexpr Register rbx = 3;
    static constexpr Register r13 = 13;
    static constexpr std::uint64_t fixed_frame_size = 72;

    [[nodiscard]] bool is_after_call(const CodeBlob& blob, std::uint64_t address) const override {
        return blob.code_at(address - 5).starts_with("\xe8") ||
               blob.code_at(address - 3).starts_with("\x41\xff") ||
               starts_with_any(blob.code_at(address - 2), {"\xff\xd0", "\xff\xd3"});
    }

    bool try_without_frame() override { return try_caller({word_at(sp()), sp() + 8, fp()}); }

    /// A call leaves the stack pointer 8 off its alignment. Only next to a push or a pop of the frame pointer
    /// is it aligned without a whole frame.
    Failure step_interrupted_method(const CodeBlob& blob) override {
        const std::string_view next = blob.code_at(address());
        const bool is_aligned = sp() % call_alignment == 0;
        const bool is_in_prologue = address() < blob.frame_complete;
        const bool has_pushed = blob.code_at(address() - 1).starts_with("\x55") ||
                                blob.code_at(address() - 4).starts_with("\x55\x48\x8b\xec") ||
                                blob.code_at(address() - 4).starts_with("\x55\x48\x89\xe5");
        const bool has_only_frame_pointer =
            is_aligned && (next.starts_with("\x5d") ||
                           (has_pushed && starts_with_any(next, {"\x48\x83\xec", "\x48\x81\xec",
                                                                 "\x48\x8b\xec", "\x48\x89\xe5"})));
        const bool is_saving_frame_pointer =
            is_in_prologue && starts_with_any(next, {"\x48\x89\x6c\x24", "\x48\x89\xac\x24"});
        const bool has_no_frame = !is_aligned || blob.frame_size == 0;
        if (address() >= blob.stubs_start && has_no_frame && try_without_frame()) {
            return std::nullopt;  // It has called one of its own stubs.
        }
        name(&blob);

        bool has_stepped = false;
        if (has_no_frame) {
            has_stepped = try_without_frame();
        } else if (has_only_frame_pointer) {
            has_stepped = try_frame_of(16);
        } else if (is_saving_frame_pointer) {
            has_stepped = try_caller({word_at(sp() + blob.frame_size - 8), sp() + blob.frame_size, fp()});
        } else {
            return step_by_size(blob.frame_size);
        }
        return has_stepped ? Failure() : Counter::truncated_no_unwind_data;
    }

    /// One that leads to the interpreter keeps its caller's stack pointer in r13, and moves the return
    /// address down through rax. Until then r13 is stale, and afterwards the old copy of that address is.
    Failure step_adapter() override {
        const std::uint64_t kept = value_of(r13);
        const std::uint64_t address = is_return_address(word_at(sp())) ? word_at(sp()) : value_of(rax);
        const bool has_moved =
            kept - sp() < max_gap && (word_at(kept - 8) == address || address == value_of(rax));
        return (has_moved && try_caller({address, kept, fp()})) || try_without_frame()
                   ? Failure()
                   : Counter::truncated_no_unwind_data;
    }

    /// While the fixed part is pushed, the method is in rbx.
    [[nodiscard]] bool is_making_frame() const {
        const std::uint64_t made = fp() - sp();
        if (!is_leaf_ || made >= fixed_frame_size) {
            return false;
        }
        if (made >= method_slot) {
            return word_at(fp() - method_slot) == value_of(rbx) && word_at(fp() - last_sp_slot) == 0;
        }
        const std::uint64_t sender_sp = made == 0 ? value_of(r13) : word_at(fp() - sender_sp_slot);
        return sender_sp - (fp() + 16) < 8 * max_gap && is_return_address(word_at(fp() + 8));
    }

    Failure step_interpreter(const CodeBlob& interpreter) override {
        if (is_making_frame()) {
            return step_new_interpreted_frame(value_of(rbx),
                                              fp() == sp() ? value_of(r13) : word_at(fp() - sender_sp_slot));
        }
        const std::optional<Failure> between =
            has_java_callee() ? std::nullopt : step_between_frames(interpreter);
        return between ? *between : step_interpreted_frame({64, r13});
    }

    /// For the interpreter's code before a callee has its frame, or after. That time is its caller's. Empty
    /// if the frame pointer is that of the innermost method.
    std::optional<Failure> step_between_frames(const CodeBlob& interpreter) {
        const auto is_other_code = [&](std::uint64_t word) {
            return (word < interpreter.start || word >= interpreter.end) && is_return_address(word);
        };
        // As a call begins or ends, the return address passes through these registers.
        for (const Register name : {rax, r13}) {
            for (const std::uint64_t stack_pointer : {value_of(r13), value_of(rbx), sp()}) {
                if (is_leaf_ && is_other_code(value_of(name)) &&
                    try_caller({value_of(name), stack_pointer, fp()})) {
                    return Failure();
                }
            }
        }
        const bool makes_no_call = fp() >= sp() && cursor_->read(fp() - last_sp_slot) == 0;
        const std::uint64_t end = fp() - sp() < max_gap ? fp() : sp() + max_gap;
        for (std::uint64_t slot = sp(); slot < end; slot += 8) {
            const std::uint64_t word = word_at(slot);
            if (is_other_code(word)) {
                if (try_caller({word, value_of(r13), fp()}) || try_caller({word, value_of(rbx), fp()})) {
                    return Failure();
                }
                break;
            }
            if ((word >= interpreter.start && word < interpreter.end) || slot + 8 == fp() ||
                (slot + 8 == end && makes_no_call)) {
                return std::nullopt;
            }
        }
        return give_up();
    }
};

}  // namespace

Failure step_in_x86_hotspot(const HotSpotStep::Context& context) {
    return X86HotSpotStep(context).run();
}

}  // namespace op
