// The registers of one frame of a sample, and the steps from there to its caller.
//
// A step reads the copied stack. Where that ends, the cursor joins the kernel's frame pointer chain, if the
// chain is shown to pass through the same frame. From then on it knows only return addresses.
#pragma once

#include "daemon/records/counters.h"
#include "daemon/unwind/dwarf_expression.h"
#include "daemon/unwind/frame_rule.h"

namespace op {

/// Why a step could not be taken. Empty if it was.
using Failure = std::optional<Counter>;

/// How far a walk has gone along the kernel's chain.
struct ChainPosition {
    std::uint64_t joined_at = 0;  ///< The frame pointer there, which leads to the return address at `first`.
    std::size_t first = 0;
    std::size_t next = 0;
    Counter why_joined{};  ///< It is also why the stack is cut, if the chain does not reach its start.
};

class FrameCursor {
public:
    /// No code lies above `code_end`.
    explicit FrameCursor(const StackCopy& stack, std::uint64_t code_end = 0);

    [[nodiscard]] const Architecture& architecture() const { return *architecture_; }
    [[nodiscard]] unsigned word() const { return memory_.word; }
    [[nodiscard]] RuntimeAddress address() const { return {registers_[reg::program_counter]}; }
    [[nodiscard]] std::uint64_t stack_pointer() const { return registers_[reg::stack_pointer]; }
    [[nodiscard]] std::uint64_t frame_pointer() const { return registers_[reg::frame_pointer]; }
    [[nodiscard]] const UserRegisters& registers() const { return registers_; }
    [[nodiscard]] Arrival arrival() const { return arrival_; }
    /// If it is set, the registers are unknown.
    [[nodiscard]] const std::optional<ChainPosition>& chain() const { return chain_; }

    [[nodiscard]] std::optional<std::uint64_t> read(std::uint64_t address) {
        return reach(address) ? std::optional(memory_.word_at(address)) : std::nullopt;
    }
    /// A saved return address, without the signature that arm64 may have put in its top bits.
    [[nodiscard]] std::uint64_t stripped(std::uint64_t address) const { return address & address_mask_; }
    /// The part of the stack that was read last.
    [[nodiscard]] const StackMemory& memory() const { return memory_; }

    void note_system_call() { arrival_ = Arrival::system_call; }
    void set_stack_pointer(std::uint64_t value) { registers_[reg::stack_pointer] = value; }
    void set_frame_pointer(std::uint64_t value) { registers_[reg::frame_pointer] = value; }
    /// For a caller that was found some other way.
    void return_to(RuntimeAddress address);
    /// The frames from here on are on another stack than the copied one. `memory` is any copy of that.
    void change_stack(StackMemory memory);
    /// Leaves the chain. `memory` starts with the frame record that the last return address came from.
    void leave_chain(const StackMemory& memory);

    /// `rule` has offsets.
    [[nodiscard]] Failure step(const FrameRule& rule);
    /// For a frame of which nothing is known but that it has a record.
    [[nodiscard]] Failure step_by_frame_pointer();
    /// Sets `counter_slot` to where the return address was.
    [[nodiscard]] Failure step(const FrameRow& row, std::uint64_t& counter_slot);

    /// False if the chain does not pass through that frame record.
    [[nodiscard]] bool join_chain(std::uint64_t frame_record, Counter why);
    /// Empty at the end of the chain.
    [[nodiscard]] std::optional<RuntimeAddress> next_on_chain() const;
    [[nodiscard]] Failure step_on_chain();

private:
    struct Recovered : ExpressionResult {
        std::uint64_t slot = 0;
    };

    bool reach(std::uint64_t address) { return memory_.holds(address) || find_memory(address); }
    bool find_memory(std::uint64_t address);
    [[nodiscard]] Counter failure_to_read(std::uint64_t address, bool is_guess) const;
    [[nodiscard]] Failure step_beyond_copy(const FrameRule& rule, std::uint64_t cfa);
    [[nodiscard]] ExpressionResult evaluate(const RegisterRule& rule, std::optional<std::uint64_t> cfa);
    [[nodiscard]] Recovered recover(const RegisterRule& rule, std::optional<std::uint64_t> cfa);

    const StackCopy* stack_;
    const Architecture* architecture_;
    std::uint64_t address_mask_ = UINT64_MAX;
    bool knows_stack_pointer_ = true;  ///< If not, the real one is no lower.
    UserRegisters registers_;
    Arrival arrival_ = Arrival::interrupted;
    StackMemory memory_;
    StackMemory sampled_;
    std::optional<StackMemory> other_;  ///< Set once the walk has left the sampled stack.
    std::optional<ChainPosition> chain_;
};

}  // namespace op
