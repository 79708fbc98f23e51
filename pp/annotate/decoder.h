// Decodes one x86 or arm64 instruction with Capstone, and formats it much as objdump does.
#pragma once

#include "libop/base/address.h"
#include "libop/elf/elf_file.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

struct cs_insn;

namespace op {

enum class Syntax : std::uint8_t { att, intel };

struct Instruction {
    ElfAddress address;
    std::size_t size = 0;
    std::string text;                     ///< Without a branch's target.
    std::optional<ElfAddress> target;     ///< The target of a direct jump or call.
    std::optional<ElfAddress> reference;  ///< The address of a RIP-relative operand.
    bool decoded = true;                  ///< If false, `text` is a .byte directive.
};

[[nodiscard]] Instruction undecoded(ElfAddress address, std::string_view bytes);

class Decoder {
public:
    [[nodiscard]] static bool supports(const ElfFile& image);

    Decoder(const ElfFile& image, Syntax syntax);
    ~Decoder();
    Decoder(const Decoder&) = delete;
    Decoder& operator=(const Decoder&) = delete;

    /// Decodes the first instruction in `code`. Empty if even its length is unknown.
    [[nodiscard]] std::optional<Instruction> decode(std::string_view code, ElfAddress address);

private:
    [[nodiscard]] Instruction describe() const;
    [[nodiscard]] Instruction describe_arm64(std::string_view code) const;
    [[nodiscard]] std::string mnemonic() const;

    bool is_arm64_;
    bool long_mode_;
    Syntax syntax_;
    std::size_t handle_ = 0;
    cs_insn* found_ = nullptr;
};

}  // namespace op
