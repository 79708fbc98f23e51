// All that unwinding must know of a CPU. Any can be unwound on any machine.
#pragma once

#include "daemon/records/stack_copy.h"
#include "libop/base/address.h"

#include <functional>
#include <optional>
#include <string>

namespace op {

struct FrameRow;

struct CodeReader {
    unsigned address_size = 8;
    ElfAddress entry;
    /// Fewer bytes at the end of a segment.
    std::function<std::string(ElfAddress address, std::size_t size)> bytes_at;
};

enum class CallKind : std::uint8_t { none, direct, indirect };

/// Where a signal frame has its parts.
struct SignalContext {
    std::uint64_t registers = 0;
    std::uint64_t registers_size = 0;
    std::uint64_t mask = 0;  ///< Of the signals that were blocked before.
};

/// Every ABI keeps the stack pointer a multiple of this at a call.
inline constexpr std::uint64_t call_alignment = 16;

/// Its own functions serve an unknown architecture, and find nothing.
class Architecture {
public:
    [[nodiscard]] static const Architecture& of(UserAbi abi);

    Architecture(unsigned address_size, bool has_link) : word(address_size), has_link_register(has_link) {}
    Architecture(const Architecture&) = delete;
    Architecture& operator=(const Architecture&) = delete;
    virtual ~Architecture() = default;

    /// Empty for one that is not sampled, such as a vector register.
    [[nodiscard]] virtual std::optional<Register> register_of(std::uint64_t dwarf_number) const;

    /// Whether the registers of a task in the kernel are as a system call leaves them.
    [[nodiscard]] virtual bool may_be_in_system_call(const StackCopy& stack) const;
    [[nodiscard]] virtual bool follows_system_call(const CodeReader& code, ElfAddress address) const;
    /// What the bytes that end at `address` could be.
    [[nodiscard]] virtual CallKind call_before(const CodeReader& code, ElfAddress address) const;
    [[nodiscard]] virtual bool is_return(const CodeReader& code, ElfAddress address) const;
    /// Whether this is where the first function of a thread or a fiber returns to.
    [[nodiscard]] virtual bool is_stack_start(const CodeReader& code, ElfAddress address) const;

    /// `counter_slot` is where the frame has the interrupted program counter.
    [[nodiscard]] virtual SignalContext signal_context(std::uint64_t counter_slot) const;
    /// The code that a signal's handler returns to often has no unwind table.
    [[nodiscard]] virtual std::optional<FrameRow> signal_return_row(const CodeReader& code,
                                                                    ElfAddress address) const;

    /// The row that the way to the nearest return implies. Failing that, the one of an indirect jump, which
    /// may be a tail call. `after_call` if the address is one that a callee returns to.
    [[nodiscard]] virtual std::optional<FrameRow> follow_to_return(const CodeReader& code, ElfAddress address,
                                                                   bool after_call,
                                                                   std::size_t max_instructions) const;
    /// For a file's code that has no unwind table.
    [[nodiscard]] virtual std::optional<FrameRow> row_from_code(const CodeReader& code, ElfAddress address,
                                                                bool after_call) const;

    const unsigned word;  ///< The size of an address.
    /// A call leaves its return address in reg::link. The callee saves that anywhere in its frame, or not at
    /// all, so a frame record does not tell the caller's stack pointer.
    const bool has_link_register;
};

[[nodiscard]] const Architecture& x86_architecture(unsigned word);
[[nodiscard]] const Architecture& arm64_architecture();

}  // namespace op
