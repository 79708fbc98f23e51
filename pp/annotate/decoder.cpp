#include "pp/annotate/decoder.h"

#include "libop/base/error.h"
#include "libop/elf/arm64_instruction.h"
#include "libop/elf/capstone_api.h"
#include "libop/elf/instruction_length.h"
#include "pp/output/plain_text.h"

#include <elf.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <vector>

namespace op {
namespace {

std::span<const cs_x86_op> operands_of(const cs_insn& found) {
    return {found.detail->x86.operands, found.detail->x86.op_count};
}

/// Whether an AT&T mnemonic's size suffix is redundant. objdump omits those.
bool is_suffix_redundant(const cs_insn& found) {
    switch (found.id) {
        case X86_INS_CALL:
        case X86_INS_JMP:
        case X86_INS_RET:
        case X86_INS_PUSH:
        case X86_INS_POP:
            return !std::string_view(found.mnemonic).ends_with('w');
        case X86_INS_CRC32:
            return false;
        case X86_INS_RCL:
        case X86_INS_RCR:
        case X86_INS_ROL:
        case X86_INS_ROR:
        case X86_INS_SAL:
        case X86_INS_SAR:
        case X86_INS_SHL:
        case X86_INS_SHR:  // A count in CL says nothing of the size.
            return std::ranges::count(operands_of(found), X86_OP_MEM, &cs_x86_op::type) == 0;
        default:
            return std::ranges::any_of(operands_of(found), [](const cs_x86_op& operand) {
                return operand.type == X86_OP_REG && operand.size <= 8;
            });
    }
}

/// In AVX-512, Capstone 4 gets some index registers wrong, and swaps VPMOVM2's operands.
bool is_misread_evex(const cs_insn& found) {
    const std::string_view name = found.mnemonic;
    const bool needs_vector_index =
        name.find("gather") != std::string_view::npos || name.find("scatter") != std::string_view::npos;
    const bool has_vector_index = std::ranges::any_of(operands_of(found), [](const cs_x86_op& operand) {
        return operand.type == X86_OP_MEM && operand.mem.index >= X86_REG_XMM0 &&
               operand.mem.index <= X86_REG_ZMM31;
    });
    return has_vector_index != needs_vector_index || name.starts_with("vpmovm2");
}

/// Capstone prints MOVQ between a general and a vector register as movd.
bool is_wide_movd(const cs_insn& found) {
    return std::string_view(found.mnemonic) == "movd" &&
           std::ranges::all_of(operands_of(found),
                               [](const cs_x86_op& operand) { return operand.size >= 8; });
}

/// Capstone 4 does not know those that sign return addresses and mark branch targets.
std::string_view arm64_protection_name(Arm64Instruction instruction) {
    constexpr auto names =
        std::to_array<std::pair<std::uint32_t, std::string_view>>({{0xd50320ff, "xpaclri"},
                                                                   {0xd503219f, "autia1716"},
                                                                   {0xd503233f, "paciasp"},
                                                                   {0xd503237f, "pacibsp"},
                                                                   {0xd50323bf, "autiasp"},
                                                                   {0xd50323ff, "autibsp"},
                                                                   {0xd503241f, "bti"},
                                                                   {0xd503245f, "bti    c"},
                                                                   {0xd503249f, "bti    j"},
                                                                   {0xd50324df, "bti    jc"},
                                                                   {0xd65f0bff, "retaa"},
                                                                   {0xd65f0fff, "retab"}});
    const auto* found = std::ranges::find(names, instruction.bits, &decltype(names)::value_type::first);
    return found != names.end() ? found->second : "";
}

Instruction unknown_arm64(ElfAddress address, std::string_view code) {
    if (code.size() < Arm64Instruction::size) {
        return undecoded(address, code);
    }
    const Arm64Instruction instruction(code);
    const std::string name(arm64_protection_name(instruction));
    return {.address = address,
            .size = Arm64Instruction::size,
            .text = name.empty() ? fmt::format(".inst  {:#010x}", instruction.bits) : name,
            .decoded = !name.empty()};
}

}  // namespace

Instruction undecoded(ElfAddress address, std::string_view bytes) {
    const std::vector<unsigned char> values(bytes.begin(), bytes.end());
    const std::string text = fmt::format(".byte  {:#04x}", fmt::join(values, ","));
    return {.address = address, .size = bytes.size(), .text = text, .decoded = false};
}

bool Decoder::supports(const ElfFile& image) {
    return image.machine() == EM_X86_64 || image.machine() == EM_386 || image.machine() == EM_AARCH64;
}

Decoder::Decoder(const ElfFile& image, Syntax syntax)
    : is_arm64_(image.machine() == EM_AARCH64), long_mode_(image.machine() == EM_X86_64), syntax_(syntax) {
    const auto open_x86 = [&] {
        return cs_open(CS_ARCH_X86, long_mode_ ? CS_MODE_64 : CS_MODE_32, &handle_) == CS_ERR_OK &&
               cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK &&
               cs_option(handle_, CS_OPT_SYNTAX,
                         syntax == Syntax::att ? CS_OPT_SYNTAX_ATT : CS_OPT_SYNTAX_INTEL) == CS_ERR_OK;
    };
    if (is_arm64_ ? cs_open(capstone_arm64, CS_MODE_LITTLE_ENDIAN, &handle_) == CS_ERR_OK : open_x86()) {
        found_ = cs_malloc(handle_);
    }
    if (found_ == nullptr) {
        cs_close(&handle_);
        throw Error("the Capstone library cannot disassemble this architecture or syntax",
                    "Install a full build of it, such as Debian's libcapstone4.");
    }
}

Decoder::~Decoder() {
    cs_free(found_, 1);
    cs_close(&handle_);
}

std::optional<Instruction> Decoder::decode(std::string_view code, ElfAddress address) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(code.data());
    std::size_t size = code.size();
    std::uint64_t next = address.value;
    const bool known = cs_disasm_iter(handle_, &bytes, &size, &next, found_);
    if (is_arm64_) {
        return known ? describe_arm64(code) : unknown_arm64(address, code);
    }
    const std::optional<Encoding> encoding = regular_encoding(code, long_mode_);
    if (encoding &&
        (!known || found_->size != encoding->length || (encoding->evex && is_misread_evex(*found_)))) {
        return undecoded(address, code.substr(0, encoding->length));
    }
    return known ? std::optional(describe()) : std::nullopt;
}

std::string Decoder::mnemonic() const {
    if (is_wide_movd(*found_)) {
        return "movq";
    }
    std::string text = found_->mnemonic;
    const char* name = cs_insn_name(handle_, found_->id);
    const std::string_view word = std::string_view(text).substr(text.rfind(' ') + 1);  // After any prefix.
    if (syntax_ == Syntax::att && name != nullptr && word.substr(0, word.size() - 1) == name &&
        word.find_last_of("bwlq") == word.size() - 1 && is_suffix_redundant(*found_)) {
        text.pop_back();
    }
    return text;
}

Instruction Decoder::describe_arm64(std::string_view code) const {
    const Arm64Instruction bits(code);
    Instruction instruction = unknown_arm64({found_->address}, code);
    if (instruction.decoded) {
        return instruction;
    }
    std::string_view operands = found_->op_str;
    if (const std::optional<std::uint64_t> target = bits.target(found_->address)) {
        instruction.target = ElfAddress{*target};
        const std::size_t last = operands.rfind(' ');
        operands = last == std::string_view::npos ? "" : operands.substr(0, last + 1);
    }
    instruction.decoded = true;
    instruction.text = operands.empty() && !instruction.target
                           ? found_->mnemonic
                           : fmt::format("{:6} {}", found_->mnemonic, operands);
    return instruction;
}

Instruction Decoder::describe() const {
    Instruction instruction{.address{found_->address}, .size = found_->size};
    for (const cs_x86_op& operand : operands_of(*found_)) {
        if (operand.type == X86_OP_IMM && cs_insn_group(handle_, found_, X86_GRP_BRANCH_RELATIVE)) {
            const auto target = static_cast<std::uint64_t>(operand.imm);
            instruction.target = ElfAddress{long_mode_ ? target : static_cast<std::uint32_t>(target)};
        } else if (operand.type == X86_OP_MEM && operand.mem.base == X86_REG_RIP) {
            instruction.reference =
                instruction.address + instruction.size + static_cast<std::uint64_t>(operand.mem.disp);
        }
    }
    const std::string operands = instruction.target ? "" : replaced(found_->op_str, ", ", ",");
    instruction.text =
        operands.empty() && !instruction.target ? mnemonic() : fmt::format("{:6} {}", mnemonic(), operands);
    return instruction;
}

}  // namespace op
