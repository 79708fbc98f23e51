// All that unwinding must know of x86-64 and i386.
#pragma once

#include "daemon/records/stack_copy.h"
#include "libop/base/address.h"

#include <functional>
#include <optional>
#include <string>

namespace op {

struct FrameRow;

namespace x86 {

/// An index into UserRegisters.
using Register = std::uint8_t;
inline constexpr Register frame_pointer = 6;
inline constexpr Register stack_pointer = user_stack_pointer;
inline constexpr Register program_counter = 16;

/// What a function may have to save for its caller, in either ABI.
inline constexpr std::array<Register, 8> preserved{frame_pointer, 3, 12, 13, 14, 15, 4, 5};

/// Both ABIs keep the stack pointer a multiple of this at a call.
inline constexpr std::uint64_t call_alignment = 16;

/// Empty for one that is not sampled, such as a vector register. `word` is the size of an address.
[[nodiscard]] std::optional<Register> register_of(std::uint64_t dwarf_number, unsigned word);

/// Whether the registers of a task in the kernel are as a system call leaves them. So are those of a task
/// that faults or is interrupted right after `call *%rcx`.
[[nodiscard]] bool may_be_in_system_call(const StackCopy& stack);

/// Where a signal frame has its parts.
struct SignalContext {
    std::uint64_t registers = 0;
    std::uint64_t mask = 0;  ///< Of the signals that were blocked before. It comes after the registers.
};

[[nodiscard]] constexpr SignalContext signal_context(std::uint64_t counter_slot, unsigned word) {
    return word == 8 ? SignalContext{counter_slot - 128, counter_slot + 40}
                     : SignalContext{counter_slot - 56, counter_slot + 24};
}

struct CodeReader {
    unsigned address_size = 8;
    ElfAddress entry;
    /// Fewer bytes at the end of a segment.
    std::function<std::string(ElfAddress address, std::size_t size)> bytes_at;
};

enum class CallKind : std::uint8_t { none, direct, indirect };

/// What the bytes that end at `address` could be.
[[nodiscard]] CallKind call_before(const CodeReader& image, ElfAddress address);
[[nodiscard]] bool follows_system_call(const CodeReader& image, ElfAddress address);

/// Some C libraries and runtimes have no unwind table for the code that a signal's handler returns to.
[[nodiscard]] std::optional<FrameRow> signal_return_row(const CodeReader& image, ElfAddress address);

/// Whether this is where the first function of a thread or a fiber returns to.
[[nodiscard]] bool is_stack_start(const CodeReader& image, ElfAddress address);

/// For a file's code that has no unwind table. `after_call` if the address is one that a callee returns to.
[[nodiscard]] std::optional<FrameRow> row_from_code(const CodeReader& image, ElfAddress address,
                                                    bool after_call);

/// The row for a function that has pushed the frame pointer and pointed it there.
[[nodiscard]] FrameRow frame_pointer_row(unsigned word);

/// The row for a function that has not touched the stack.
[[nodiscard]] FrameRow entry_row(unsigned word);

}  // namespace x86
}  // namespace op
