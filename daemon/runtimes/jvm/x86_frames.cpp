// A compiled method's frame has a fixed size, and an interpreted one has a frame pointer. The rest is for a
// sample that falls while a frame is being made or unmade. There a caller is accepted only if its own frame
// is where it should be.
#include "daemon/runtimes/jvm/x86_frames.h"

namespace op {
namespace {

using Kind = CodeBlob::Kind;

constexpr x86::Register rax = 0;
constexpr x86::Register rbx = 3;
constexpr x86::Register r13 = 13;

/// An interpreted frame's slots, in bytes below its frame pointer.
constexpr std::uint64_t sender_sp_slot = 8;
constexpr std::uint64_t last_sp_slot = 16;  ///< 0 unless it is calling Java code.
constexpr std::uint64_t method_slot = 24;
constexpr std::uint64_t bytecode_slot = 64;
constexpr std::uint64_t fixed_frame_size = 72;

/// Of what lies between two frames: a callee's variables, or the arguments that an adapter has moved.
constexpr std::uint64_t max_gap = 2048;

bool starts_with_any(std::string_view code, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return code.starts_with(start); });
}

struct Caller {
    std::uint64_t address = 0;
    std::uint64_t stack_pointer = 0;
    std::uint64_t frame_pointer = 0;
};

class HotSpotStep {
public:
    HotSpotStep(VmCode& code, const Sample& sample, const UserFrame& native, FrameCursor& cursor,
                std::vector<UserFrame>& frames)
        : code_(&code),
          sample_(&sample),
          native_(&native),
          cursor_(&cursor),
          frames_(&frames),
          is_leaf_(cursor.arrival() == Arrival::interrupted) {}

    Failure run() {
        const CodeBlob* blob = code_->blob_at(*sample_, address());
        if (address() == code_->layout().call_stub_return) {
            frames_->push_back(native_->running(code_->call_stub()));
            return cursor_->step(frame_pointer_rule(8));
        }
        if (blob == nullptr) {
            name(blob);
            return Counter::truncated_no_unwind_data;
        }
        if (blob->kind == Kind::compiled) {
            return is_leaf_ ? step_interrupted_method(*blob) : step_calling_method(*blob);
        }
        return blob->kind == Kind::interpreter ? step_interpreter(*blob) : step_stub(*blob);
    }

private:
    [[nodiscard]] std::uint64_t address() const { return cursor_->address().value; }
    [[nodiscard]] std::uint64_t sp() const { return cursor_->stack_pointer(); }
    [[nodiscard]] std::uint64_t fp() const { return cursor_->frame_pointer(); }
    [[nodiscard]] std::uint64_t value_of(x86::Register name) const { return cursor_->registers().at(name); }
    [[nodiscard]] std::uint64_t word_at(std::uint64_t slot) const { return cursor_->read(slot).value_or(0); }

    /// Whether the frame before this one is a Java method's.
    [[nodiscard]] bool has_java_callee() const {
        return !is_leaf_ && !frames_->empty() && frames_->back().function != nullptr &&
               frames_->back().function->file != "[jvm]";
    }

    void name(const CodeBlob* blob) { code_->name(*sample_, blob, address(), *native_, *frames_); }

    static bool follows_call(const CodeBlob& blob, std::uint64_t address) {
        return blob.code_at(address - 5).starts_with("\xe8") ||
               blob.code_at(address - 3).starts_with("\x41\xff") ||
               starts_with_any(blob.code_at(address - 2), {"\xff\xd0", "\xff\xd3"}) ||
               std::ranges::count(blob.deopt_handlers, address) != 0;
    }

    /// Whether Java code could return there.
    [[nodiscard]] bool is_return_address(std::uint64_t address) const {
        const CodeBlob* blob = code_->blob_at(*sample_, address);
        return address == code_->layout().call_stub_return ||
               (blob != nullptr && (blob->kind == Kind::interpreter || follows_call(*blob, address)));
    }

    /// Moves on to the caller, if its own return address is where it would be.
    bool try_caller(const Caller& caller) {
        const CodeBlob* blob = code_->blob_at(*sample_, caller.address);
        if (blob == nullptr || !is_return_address(caller.address) ||
            caller.stack_pointer - sp() > 4 * max_gap) {
            return false;
        }
        const bool is_compiled = blob->kind == Kind::compiled;
        const std::uint64_t slot =
            is_compiled ? caller.stack_pointer + blob->frame_size - 8 : caller.frame_pointer + 8;
        if (slot < caller.stack_pointer || (is_compiled && caller.stack_pointer % x86::call_alignment != 0) ||
            (caller.address != code_->layout().call_stub_return && !is_return_address(word_at(slot)))) {
            return false;
        }
        cursor_->set_stack_pointer(caller.stack_pointer);
        cursor_->set_frame_pointer(caller.frame_pointer);
        cursor_->return_to({caller.address});
        return true;
    }

    bool try_without_frame() { return try_caller({word_at(sp()), sp() + 8, fp()}); }

    /// For a frame of that size, whose last two words are the caller's frame pointer and address.
    bool try_frame_of(std::uint64_t size) {
        return size >= 16 && try_caller({word_at(sp() + size - 8), sp() + size, word_at(sp() + size - 16)});
    }

    Failure step_by_size(std::uint64_t size) {
        FrameRule rule = frame_pointer_rule(8);
        rule.cfa_register = x86::stack_pointer;
        rule.cfa_offset = static_cast<std::int32_t>(size);
        return cursor_->step(rule);
    }

    Failure step_calling_method(const CodeBlob& blob) {
        if (!follows_call(blob, address())) {
            return Counter::truncated_bad_frame;
        }
        const bool is_deoptimized = std::ranges::count(blob.deopt_handlers, address()) != 0;
        code_->name(*sample_, &blob, is_deoptimized ? word_at(sp() + blob.original_address_slot) : address(),
                    *native_, *frames_);
        return step_by_size(blob.frame_size);
    }

    /// A call leaves the stack pointer 8 off its alignment. Only next to a push or a pop of the frame pointer
    /// is it aligned without a whole frame.
    Failure step_interrupted_method(const CodeBlob& blob) {
        const std::string_view next = blob.code_at(address());
        const bool is_aligned = sp() % x86::call_alignment == 0;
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

    /// Compiled code uses the frame pointer as it likes, so that may still point to an outer frame.
    [[nodiscard]] bool has_own_frame_pointer() const {
        if (fp() - sp() > 8 * max_gap || (fp() - sp()) % 8 != 0) {
            return false;
        }
        for (std::uint64_t slot = sp(); slot < fp(); slot += 8) {
            if (is_return_address(word_at(slot))) {
                return false;
            }
        }
        return true;
    }

    /// One that leads to the interpreter keeps its caller's stack pointer in r13, and moves the return
    /// address down through rax. Until then r13 is stale, and afterwards the old copy of that address is.
    Failure step_adapter() {
        const std::uint64_t kept = value_of(r13);
        const std::uint64_t address = is_return_address(word_at(sp())) ? word_at(sp()) : value_of(rax);
        const bool has_moved =
            kept - sp() < max_gap && (word_at(kept - 8) == address || address == value_of(rax));
        return (has_moved && try_caller({address, kept, fp()})) || try_without_frame()
                   ? Failure()
                   : Counter::truncated_no_unwind_data;
    }

    Failure step_stub(const CodeBlob& blob) {
        if (has_java_callee()) {
            if (blob.function.name.find("pcall") == std::string::npos) {
                return Counter::truncated_other_stack;  // A virtual thread's outer frames may be in the heap.
            }
            name(&blob);  // C has called Java through the foreign function API.
            return cursor_->step(frame_pointer_rule(8));
        }
        name(&blob);
        if (is_leaf_ && blob.function.name.find("adapters") != std::string::npos) {
            return step_adapter();
        }
        if (is_leaf_ ? try_without_frame() : try_frame_of(blob.frame_size)) {
            return std::nullopt;
        }
        // One that calls C++ has a frame pointer of its own.
        if (!is_leaf_ && blob.frame_size == 0 && try_caller({word_at(fp() + 8), fp() + 16, word_at(fp())})) {
            return std::nullopt;
        }
        if (has_own_frame_pointer() && is_return_address(word_at(fp() + 8))) {
            return cursor_->step(frame_pointer_rule(8));
        }
        if (is_leaf_ && (try_frame_of(blob.frame_size) || try_frame_of(16))) {
            return std::nullopt;
        }
        return blob.function.name == "flush_icache_stub" ? step_by_size(8)
                                                         : Counter::truncated_no_unwind_data;
    }

    /// A compiled caller's stack pointer is above the arguments that an adapter has put beneath it.
    Failure leave_interpreted_frame(std::uint64_t sender_sp) {
        const Failure failure = cursor_->step(frame_pointer_rule(8));
        if (!failure && !cursor_->chain() && sender_sp >= sp()) {
            cursor_->set_stack_pointer(sender_sp);
        }
        return failure;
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

    Failure step_interpreter(const CodeBlob& interpreter) {
        if (is_making_frame()) {
            const auto& method = code_->method_at(*sample_, value_of(rbx));
            frames_->push_back(method ? native_->running(method->function, method->line_of(0))
                                      : native_->running(code_->unknown()));
            return leave_interpreted_frame(fp() == sp() ? value_of(r13) : word_at(fp() - sender_sp_slot));
        }
        if (!has_java_callee()) {
            if (const std::optional<Failure> step = step_between_frames(interpreter)) {
                return *step;
            }
        }
        const std::optional<std::uint64_t> method_address = cursor_->read(fp() - method_slot);
        if (!method_address || fp() < sp()) {
            return cursor_->step(frame_pointer_rule(8)).value_or(Counter::truncated_bad_frame);
        }
        add_interpreted_frame(code_->method_at(*sample_, *method_address).get());
        return leave_interpreted_frame(word_at(fp() - sender_sp_slot));
    }

    void add_interpreted_frame(const JavaMethod* method) {
        const std::uint64_t saved = word_at(fp() - bytecode_slot);
        if (method == nullptr ||
            (method->bytecode_size != 0 && saved - method->bytecode > method->bytecode_size)) {
            frames_->push_back(native_->running(code_->unknown()));
            return;
        }
        // While the method runs, r13 has its bytecode, which is saved only at calls.
        const bool is_in_register =
            !has_java_callee() && value_of(r13) - method->bytecode < method->bytecode_size;
        frames_->push_back(native_->running(
            method->function, method->line_of((is_in_register ? value_of(r13) : saved) - method->bytecode)));
    }

    /// For the interpreter's code before a callee has its frame, or after. That time is its caller's. Empty
    /// if the frame pointer is that of the innermost method.
    std::optional<Failure> step_between_frames(const CodeBlob& interpreter) {
        const auto is_other_code = [&](std::uint64_t word) {
            return (word < interpreter.start || word >= interpreter.end) && is_return_address(word);
        };
        // As a call begins or ends, the return address passes through these registers.
        for (const x86::Register name : {rax, r13}) {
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
        frames_->push_back(native_->running(code_->unknown()));
        return Counter::truncated_no_unwind_data;
    }

    VmCode* code_;
    const Sample* sample_;
    const UserFrame* native_;
    FrameCursor* cursor_;
    std::vector<UserFrame>* frames_;
    bool is_leaf_;
};

}  // namespace

Failure step_in_hotspot(VmCode& code, const Sample& sample, const UserFrame& native, FrameCursor& cursor,
                        std::vector<UserFrame>& frames) {
    return HotSpotStep(code, sample, native, cursor, frames).run();
}

}  // namespace op
