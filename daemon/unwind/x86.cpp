#include "daemon/unwind/x86.h"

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

}  // namespace

std::optional<Register> register_of(std::uint64_t dwarf_number, unsigned word) {
    constexpr std::array<Register, 9> of_i386{
        0, 2, 1, 3, stack_pointer, frame_pointer, 4, 5, program_counter};
    if (dwarf_number >= (word == 8 ? register_count : of_i386.size())) {
        return std::nullopt;
    }
    return word == 8 ? static_cast<Register>(dwarf_number) : of_i386.at(dwarf_number);
}

bool may_be_in_system_call(const StackCopy& stack) {
    return stack.abi == UserAbi::bits64 && stack.registers[counter] == stack.registers[program_counter];
}

CallKind call_before(const CodeReader& image, ElfAddress address) {
    const std::string bytes = bytes_before(image, address, 8);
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

bool follows_system_call(const CodeReader& image, ElfAddress address) {
    return bytes_before(image, address, 2) == "\x0f\x05";
}

std::optional<FrameRow> signal_return_row(const CodeReader& image, ElfAddress address) {
    constexpr std::string_view rt_sigreturn = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"sv;
    if (image.bytes_at(address, rt_sigreturn.size()) != rt_sigreturn) {
        return std::nullopt;
    }
    constexpr std::array<Register, register_count> context{8, 9, 10, 11, 12, 13, 14, 15, 5,
                                                           4, 6, 3,  1,  0,  2,  7,  16};
    FrameRow row{.cfa = {.kind = RegisterRule::Kind::from_register, .base = stack_pointer, .offset = 40},
                 .is_signal_frame = true};
    for (std::int64_t offset = 0; const Register name : context) {
        row.registers.at(name) = {.kind = RegisterRule::Kind::saved_at_offset, .offset = offset};
        offset += 8;
    }
    return row;
}

bool is_stack_start(const CodeReader& image, ElfAddress address) {
    if (image.address_size == 4 && image.bytes_at(address, 3) == "\x8d\x24\x9c") {  // lea (%esp,%ebx,4),%esp
        return true;  // In glibc's makecontext().
    }
    // makecontext() and its like plant a return address that no call made. clone() clears the frame pointer.
    const bool is_planted = call_before(image, address) == CallKind::none ||
                            image.bytes_at(address, 3) == "\x48\x89\xdc";  // mov %rbx,%rsp
    return (is_planted || bytes_before(image, address, 16).find("\x31\xed") != std::string::npos) &&
           runs_to_halt(image, address);
}

std::optional<FrameRow> row_from_code(const CodeReader& image, ElfAddress address, bool after_call) {
    constexpr std::size_t max_instructions = 8000;
    constexpr std::uint64_t longest_start_up = 128;
    std::optional<FrameRow> row = follow_to_return(image, address, after_call, max_instructions);
    if (row && row->evidence == Evidence::return_path) {
        return row;
    }
    const unsigned word = image.address_size;
    if (image.entry.value != 0 && covers(ElfRange{image.entry, longest_start_up}, address) &&
        runs_straight(image, image.entry, address)) {
        row = entry_row(word);
        row->registers[program_counter].kind = RegisterRule::Kind::undefined;
    } else if ((!row || row->evidence == Evidence::return_after_call) && follows_prologue(image, address)) {
        row = frame_pointer_row(word);
    }
    return row;
}

FrameRow entry_row(unsigned word) {
    FrameRow row{.cfa = {.kind = RegisterRule::Kind::from_register, .base = stack_pointer, .offset = word}};
    row.registers[program_counter] = {.kind = RegisterRule::Kind::saved_at_offset, .offset = -row.cfa.offset};
    return row;
}

FrameRow frame_pointer_row(unsigned word) {
    FrameRow row = entry_row(word);
    row.cfa = {
        .kind = RegisterRule::Kind::from_register, .base = frame_pointer, .offset = 2 * std::int64_t{word}};
    row.registers[frame_pointer] = {.kind = RegisterRule::Kind::saved_at_offset, .offset = -row.cfa.offset};
    row.evidence = Evidence::frame_pointer;
    return row;
}

}  // namespace op::x86
