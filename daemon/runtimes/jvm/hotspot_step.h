// One step through HotSpot's frames. Each architecture adds what depends on its instructions.
//
// A compiled method's frame has a fixed size, and an interpreted one has a frame pointer. The rest is for a
// sample that falls while a frame is being made or unmade. There a caller is accepted only if its own frame
// is where it should be.
#pragma once

#include "daemon/runtimes/jvm/vm_code.h"
#include "daemon/unwind/frame_cursor.h"

namespace op {

class HotSpotStep {
public:
    /// The arguments of LanguageRuntime::step().
    struct Context {
        VmCode* code;
        const Sample* sample;
        const UserFrame* native;
        FrameCursor* cursor;
        std::vector<UserFrame>* frames;
    };

    explicit HotSpotStep(const Context& context)
        : code_(context.code),
          sample_(context.sample),
          native_(context.native),
          cursor_(context.cursor),
          frames_(context.frames),
          is_leaf_(cursor_->arrival() == Arrival::interrupted) {}
    HotSpotStep(const HotSpotStep&) = delete;
    HotSpotStep& operator=(const HotSpotStep&) = delete;
    virtual ~HotSpotStep() = default;

    [[nodiscard]] Failure run();

protected:
    // An interpreted frame's slots, in bytes below its frame pointer.
    static constexpr std::uint64_t sender_sp_slot = 8;
    static constexpr std::uint64_t last_sp_slot = 16;  ///< 0 unless it is calling Java code.
    static constexpr std::uint64_t method_slot = 24;
    /// Of what lies between two frames: a callee's variables, or the arguments that an adapter has moved.
    static constexpr std::uint64_t max_gap = 2048;

    struct Caller {
        std::uint64_t address = 0;
        std::uint64_t stack_pointer = 0;
        std::uint64_t frame_pointer = 0;
    };

    /// Where the interpreter has the address of a frame's current bytecode.
    struct BytecodePlaces {
        std::uint64_t slot = 0;
        Register while_running = 0;
    };

    [[nodiscard]] std::uint64_t address() const { return cursor_->address().value; }
    [[nodiscard]] std::uint64_t sp() const { return cursor_->stack_pointer(); }
    [[nodiscard]] std::uint64_t fp() const { return cursor_->frame_pointer(); }
    [[nodiscard]] std::uint64_t value_of(Register name) const { return cursor_->registers().at(name); }
    [[nodiscard]] std::uint64_t word_at(std::uint64_t slot) const { return cursor_->read(slot).value_or(0); }

    /// Whether the frame before this one is a Java method's.
    [[nodiscard]] bool has_java_callee() const;
    /// Whether Java code could return there.
    [[nodiscard]] bool is_return_address(std::uint64_t word) const;
    void name(const CodeBlob* blob) { code_->name(*sample_, blob, address(), *native_, *frames_); }

    /// Moves on to the caller, if its own return address is where it would be.
    bool try_caller(Caller caller);
    /// For a frame of that size, whose last two words are the caller's frame pointer and address.
    bool try_frame_of(std::uint64_t size);
    Failure step_by_size(std::uint64_t size);
    /// Names the method of the frame that the frame pointer leads to, and leaves that.
    Failure step_interpreted_frame(BytecodePlaces bytecode);
    /// The same while the frame is incomplete.
    Failure step_new_interpreted_frame(std::uint64_t method_address, std::uint64_t sender_sp);
    /// For the interpreter's code, when no method can be told.
    Failure give_up();

    VmCode* code_;
    const Sample* sample_;
    const UserFrame* native_;
    FrameCursor* cursor_;
    std::vector<UserFrame>* frames_;
    bool is_leaf_;

private:
    [[nodiscard]] virtual bool is_after_call(const CodeBlob& blob, std::uint64_t address) const = 0;
    /// The bytes that a compiled method has pushed beyond its frame, for the call that it is in.
    [[nodiscard]] virtual std::uint64_t pushed_for_call(const CodeBlob& /*blob*/) const { return 0; }
    /// Moves on to the caller of code that has not touched the stack.
    virtual bool try_without_frame() = 0;
    virtual Failure step_interrupted_method(const CodeBlob& blob) = 0;
    virtual Failure step_adapter() = 0;
    virtual Failure step_interpreter(const CodeBlob& interpreter) = 0;

    [[nodiscard]] bool follows_call(const CodeBlob& blob, std::uint64_t address) const;
    [[nodiscard]] bool has_own_frame_pointer() const;
    Failure step_calling_method(const CodeBlob& blob);
    Failure step_stub(const CodeBlob& blob);
    Failure leave_interpreted_frame(std::uint64_t sender_sp);
};

[[nodiscard]] Failure step_in_x86_hotspot(const HotSpotStep::Context& context);
[[nodiscard]] Failure step_in_arm64_hotspot(const HotSpotStep::Context& context);

}  // namespace op
