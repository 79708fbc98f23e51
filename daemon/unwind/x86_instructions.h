// Decodes machine code, one instruction at a time.
#pragma once

#include "daemon/unwind/architecture.h"
#include "libop/elf/capstone_api.h"
#include "libop/elf/instruction_length.h"

#include <algorithm>

namespace op::x86 {

inline std::optional<Register> sampled_register(unsigned name) {
    static constexpr std::array<std::array<x86_reg, 2>, 16> names{{
        {X86_REG_RAX, X86_REG_EAX},
        {X86_REG_RDX, X86_REG_EDX},
        {X86_REG_RCX, X86_REG_ECX},
        {X86_REG_RBX, X86_REG_EBX},
        {X86_REG_RSI, X86_REG_ESI},
        {X86_REG_RDI, X86_REG_EDI},
        {X86_REG_RBP, X86_REG_EBP},
        {X86_REG_RSP, X86_REG_ESP},
        {X86_REG_R8, X86_REG_R8D},
        {X86_REG_R9, X86_REG_R9D},
        {X86_REG_R10, X86_REG_R10D},
        {X86_REG_R11, X86_REG_R11D},
        {X86_REG_R12, X86_REG_R12D},
        {X86_REG_R13, X86_REG_R13D},
        {X86_REG_R14, X86_REG_R14D},
        {X86_REG_R15, X86_REG_R15D},
    }};
    const auto* found =
        std::ranges::find_if(names, [&](const auto& pair) { return pair[0] == name || pair[1] == name; });
    return found == names.end() ? std::nullopt : std::optional(static_cast<Register>(found - names.begin()));
}

class InstructionReader {
public:
    explicit InstructionReader(const CodeReader& image) : image_(&image) {
        if (cs_open(CS_ARCH_X86, image.address_size == 8 ? CS_MODE_64 : CS_MODE_32, &handle_) == CS_ERR_OK &&
            cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK) {
            instruction_ = cs_malloc(handle_);
        }
    }
    InstructionReader(const InstructionReader&) = delete;
    InstructionReader& operator=(const InstructionReader&) = delete;
    ~InstructionReader() {
        if (instruction_ != nullptr) {
            cs_free(instruction_, 1);
        }
        cs_close(&handle_);
    }

    struct Instruction {
        std::size_t size = 0;  ///< 0 if there is none.
        const cs_insn* detail =
            nullptr;  ///< Null for one that leaves the stack and the flow of control alone.
    };

    /// Valid until the next call.
    Instruction at(ElfAddress address) {
        constexpr std::size_t longest = 15;
        if (address < start_ || address - start_ + longest > bytes_.size()) {
            start_ = address;
            bytes_ = image_->bytes_at(address, 512);
        }
        const std::string_view rest = std::string_view(bytes_).substr(address - start_);
        // Vector instructions, many of which Capstone does not know.
        if (const std::optional<Encoding> encoding = regular_encoding(rest, image_->address_size == 8)) {
            return {encoding->length};
        }
        const auto* code = reinterpret_cast<const std::uint8_t*>(rest.data());
        std::size_t size = rest.size();
        const bool found =
            instruction_ != nullptr && cs_disasm_iter(handle_, &code, &size, &address.value, instruction_);
        return found ? Instruction{instruction_->size, instruction_} : Instruction{};
    }

    /// Calls `visit` with each register that the instruction last read writes.
    void for_each_written(auto visit) const {
        cs_regs read{};
        cs_regs written{};
        std::uint8_t read_count = 0;
        std::uint8_t written_count = 0;
        cs_regs_access(handle_, instruction_, read, &read_count, written, &written_count);
        for (const unsigned name : std::span(written, written_count)) {
            if (const std::optional<Register> sampled = sampled_register(name)) {
                visit(*sampled);
            }
        }
    }

    [[nodiscard]] bool is_in(x86_insn_group group) const {
        return cs_insn_group(handle_, instruction_, group);
    }

private:
    const CodeReader* image_;
    csh handle_ = 0;
    cs_insn* instruction_ = nullptr;
    ElfAddress start_;
    std::string bytes_;
};

}  // namespace op::x86
