#include "libop/elf/instruction_length.h"

#include <algorithm>

namespace op {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t max_instruction_length = 15;

struct Opcode {
    unsigned map = 0;        ///< 1 is 0F, 2 is 0F 38, 3 is 0F 3A; 5 and 6 hold half-precision arithmetic.
    std::size_t offset = 0;  ///< The offset of its last byte. ModRM comes next.
    bool evex = false;
};

unsigned byte_at(std::string_view code, std::size_t offset) {
    return offset < code.size() ? static_cast<unsigned char>(code[offset]) : 0;
}

bool is_one_of(unsigned byte, std::string_view bytes) {
    return bytes.find(static_cast<char>(byte)) != std::string_view::npos;
}

std::optional<Opcode> escaped_opcode(std::string_view code, std::size_t at) {
    const unsigned next = byte_at(code, at + 1);
    if (next == 0x38 || next == 0x3a) {
        return Opcode{next == 0x38 ? 2U : 3U, at + 2};
    }
    // The groups of system instructions, hints and fences.
    return is_one_of(next, "\x01\x0d\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f\xae\xc7")
               ? std::optional(Opcode{1, at + 1})
               : std::nullopt;
}

std::optional<Opcode> find_opcode(std::string_view code, std::size_t at, bool long_mode) {
    if (long_mode && (byte_at(code, at) & 0xf0U) == 0x40) {  // REX
        return byte_at(code, at + 1) == 0x0f ? escaped_opcode(code, at + 1) : std::nullopt;
    }
    if (byte_at(code, at) == 0x0f) {
        return escaped_opcode(code, at);
    }
    const unsigned next = byte_at(code, at + 1);
    if (!long_mode && next < 0xc0) {  // LDS, LES and BOUND begin as VEX and EVEX do.
        return std::nullopt;
    }
    switch (byte_at(code, at)) {
        case 0xc5:
            return Opcode{1, at + 2};
        case 0xc4:
            return Opcode{next & 0x1fU, at + 3};
        case 0x62:
            return Opcode{next & 0x07U, at + 4, true};
        default:
            return std::nullopt;
    }
}

/// The combined length of the ModRM byte, the SIB byte and the displacement.
std::size_t operand_length(unsigned modrm, unsigned sib) {
    const unsigned mode = modrm >> 6U;
    if (mode == 3) {
        return 1;
    }
    const bool has_sib = (modrm & 7U) == 4;
    const bool has_no_base = mode == 0 && ((has_sib ? sib : modrm) & 7U) == 5;
    const std::size_t displacement = mode == 2 || has_no_base ? 4 : mode;
    return (has_sib ? 2 : 1) + displacement;
}

}  // namespace

std::optional<Encoding> regular_encoding(std::string_view code, bool long_mode) {
    code = code.substr(0, max_instruction_length);
    const std::size_t prefixes =
        std::min(code.size(), code.find_first_not_of("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"));
    if (!long_mode && is_one_of(0x67, code.substr(0, prefixes))) {  // 16-bit addresses have other rules.
        return std::nullopt;
    }
    const std::optional<Opcode> opcode = find_opcode(code, prefixes, long_mode);
    if (!opcode || opcode->map > 6 || !is_one_of(opcode->map, opcode->evex ? "\1\2\3\5\6"sv : "\1\2\3"sv)) {
        return std::nullopt;
    }
    const unsigned last = byte_at(code, opcode->offset);
    std::size_t length = opcode->offset + 1;
    if (opcode->map != 1 || last != 0x77) {  // VZEROUPPER and VZEROALL have no operands.
        length += operand_length(byte_at(code, length), byte_at(code, length + 1));
    }
    if (opcode->map == 3 || (opcode->map == 1 && is_one_of(last, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6"))) {
        ++length;  // An immediate.
    }
    return length <= code.size() ? std::optional(Encoding{length, opcode->evex}) : std::nullopt;
}

}  // namespace op
