// x86-64 and i386.
#include "daemon/unwind/x86_paths.h"

#include <algorithm>

namespace op::x86 {
namespace {

using namespace std::string_view_literals;

constexpr Register counter = 2;  // SYSCALL puts its return address there.

std::string bytes_before(const CodeReader& image, ElfAddress address, std::size_t size) {
    // Fewer where the segment begins.
    for (; size > 0; size -= (size + 7) / 8) {
        std::string bytes = image.bytes_at(ElfAddress{address.value - size}, size);
        if (bytes.size() == size) {
            return bytes;
        }
    }
    return {};
}

/// A prologue that realigns the stack first pushes a copy of the return address: `push -WORD(%register)`.
/// Its frame pointer leads to the caller, but not to the caller's stack.
bool copies_return_address(std::string_view code, unsigned word) {
    for (std::size_t at = code.find('\xff'); at < code.size() - 2; at = code.find('\xff', at + 1)) {
        if ((code[at + 1] & 0xf8) == 0x70 && code[at + 2] == -static_cast<int>(word)) {
            return true;
        }
    }
    return false;
}

/// For a function with no plain return: whether a frame pointer was set up since the last that had one.
bool follows_prologue(const CodeReader& image, ElfAddress address) {
    const std::string before = bytes_before(image, address, 2048);
    const std::size_t prologue = before.rfind(image.address_size == 8 ? "\x48\x89\xe5" : "\x89\xe5");
    if (prologue == std::string::npos) {
        return false;
    }
    const std::size_t lead_in = std::min<std::size_t>(prologue, 24);
    return before.find("\x5d\xc3", prologue) == std::string::npos &&
           before.find("\xc9\xc3", prologue) == std::string::npos &&
           !copies_return_address(before.substr(prologue - lead_in, lead_in + 2), image.address_size);
}

/// Of a call through a register or memory, from its ModRM byte and the one after.
std::size_t indirect_call_length(unsigned mod_rm, unsigned next) {
    const unsigned mode = mod_rm >> 6U;
    const bool has_index = mode != 3 && (mod_rm & 7U) == 4;
    const bool is_absolute = mode == 0 && ((has_index ? next : mod_rm) & 7U) == 5;
    constexpr std::array<std::size_t, 4> displacement{0, 1, 4, 0};
    return 2 + (has_index ? 1 : 0) + (is_absolute ? 4 : displacement.at(mode));
}

class X86 : public Architecture {
public:
    explicit X86(unsigned address_size) : Architecture(address_size, false) {}

    [[nodiscard]] std::optional<Register> register_of(std::uint64_t dwarf_number) const override {
        constexpr std::array<Register, 9> of_i386{
            0, 2, 1, 3, reg::stack_pointer, reg::frame_pointer, 4, 5, reg::program_counter};
        if (dwarf_number >= (word == 8 ? register_count : of_i386.size())) {
            return std::nullopt;
        }
        return word == 8 ? static_cast<Register>(dwarf_number) : of_i386.at(dwarf_number);
    }

    /// So are those of a task that faults or is interrupted right after `call *%rcx`.
    [[nodiscard]] bool may_be_in_system_call(const StackCopy& stack) const override {
        return word == 8 && stack.registers[counter] == stack.registers[reg::program_counter];
    }

    [[nodiscard]] bool follows_system_call(const CodeReader& code, ElfAddress address) const override {
        return bytes_before(code, address, 2) == "\x0f\x05";
    }

    [[nodiscard]] CallKind call_before(const CodeReader& code, ElfAddress address) const override {
        const std::string bytes = bytes_before(code, address, 8);
        const auto back = [&](std::size_t distance) -> unsigned {
            return distance >= 1 && distance <= bytes.size()
                       ? static_cast<std::uint8_t>(bytes[bytes.size() - distance])
                       : 0;
        };
        if (back(5) == 0xe8) {
            return CallKind::direct;
        }
        for (std::size_t length = 2; length <= 7; ++length) {
            if (back(length) == 0xff && (back(length - 1) & 0x38U) == 0x10 &&
                indirect_call_length(back(length - 1), back(length - 2)) == length) {
                return CallKind::indirect;
            }
        }
        return CallKind::none;
    }

    [[nodiscard]] bool is_return(const CodeReader& code, ElfAddress address) const override {
        return code.bytes_at(address, 1) == "\xc3";
    }

    [[nodiscard]] bool is_stack_start(const CodeReader& code, ElfAddress address) const override {
        if (word == 4 && code.bytes_at(address, 3) == "\x8d\x24\x9c") {  // lea (%esp,%ebx,4),%esp
            return true;                                                 // In glibc's makecontext().
        }
        // makecontext() and its like plant a return address that no call made. clone() clears the frame
        // pointer.
        const bool is_planted = call_before(code, address) == CallKind::none ||
                                code.bytes_at(address, 3) == "\x48\x89\xdc";  // mov %rbx,%rsp
        return (is_planted || bytes_before(code, address, 16).find("\x31\xed") != std::string::npos) &&
               runs_to_halt(code, address);
    }

    [[nodiscard]] SignalContext signal_context(std::uint64_t counter_slot) const override {
        return word == 8 ? SignalContext{counter_slot - 128, 168, counter_slot + 40}
                         : SignalContext{counter_slot - 56, 80, counter_slot + 24};
    }

    [[nodiscard]] std::optional<FrameRow> signal_return_row(const CodeReader& code,
                                                            ElfAddress address) const override {
        constexpr std::string_view rt_sigreturn = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"sv;
        if (code.bytes_at(address, rt_sigreturn.size()) != rt_sigreturn) {
            return std::nullopt;
        }
        constexpr std::array<Register, register_count> context{8, 9, 10, 11, 12, 13, 14, 15, 5,
                                                               4, 6, 3,  1,  0,  2,  7,  16};
        FrameRow row{
            .cfa = {.kind = RegisterRule::Kind::from_register, .base = reg::stack_pointer, .offset = 40},
            .is_signal_frame = true};
        for (std::int64_t offset = 0; const Register name : context) {
            row.registers.at(name) = {.kind = RegisterRule::Kind::saved_at_offset, .offset = offset};
            offset += 8;
        }
        return row;
    }

    [[nodiscard]] std::optional<FrameRow> follow_to_return(const CodeReader& code, ElfAddress address,
                                                           bool after_call,
                                                           std::size_t max_instructions) const override {
        return x86::follow_to_return(code, address, after_call, max_instructions);
    }

    [[nodiscard]] std::optional<FrameRow> row_from_code(const CodeReader& code, ElfAddress address,
                                                        bool after_call) const override {
        constexpr std::size_t max_instructions = 8000;
        constexpr std::uint64_t longest_start_up = 128;
        std::optional<FrameRow> row = follow_to_return(code, address, after_call, max_instructions);
        if (row && row->evidence == Evidence::return_path) {
            return row;
        }
        if (code.entry.value != 0 && covers(ElfRange{code.entry, longest_start_up}, address) &&
            runs_straight(code, code.entry, address)) {
            row = entry_row(word);
            row->registers[reg::program_counter].kind = RegisterRule::Kind::undefined;
        } else if ((!row || row->evidence == Evidence::return_after_call) &&
                   follows_prologue(code, address)) {
            row = frame_pointer_row(word);
        }
        return row;
    }
};

}  // namespace

FrameRow entry_row(unsigned word) {
    FrameRow row{
        .cfa = {.kind = RegisterRule::Kind::from_register, .base = reg::stack_pointer, .offset = word}};
    row.registers[reg::program_counter] = {.kind = RegisterRule::Kind::saved_at_offset,
                                           .offset = -row.cfa.offset};
    return row;
}

}  // namespace op::x86

const op::Architecture& op::x86_architecture(unsigned word) {
    static const x86::X86 narrow(4);
    static const x86::X86 wide(8);
    return word == 8 ? wide : narrow;
}
