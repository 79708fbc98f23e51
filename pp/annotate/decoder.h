// One x86 instruction at a time, by Capstone, spelt much as objdump would.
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
    std::optional<ElfAddress> target;     ///< Of a direct jump or call.
    std::optional<ElfAddress> reference;  ///< Of an operand relative to the instruction pointer.
    bool decoded = true;                  ///< Otherwise the text lists its bytes.
};

[[nodiscard]] Instruction undecoded(ElfAddress address, std::string_view bytes);

class Decoder {
public:
    [[nodiscard]] static bool supports(const ElfFile& image);

    Decoder(const ElfFile& image, Syntax syntax);
    ~Decoder();
    Decoder(const Decoder&) = delete;
    Decoder& operator=(const Decoder&) = delete;

    /// The instruction that starts `code`. Empty if not even its length is known.
    [[nodiscard]] std::optional<Instruction> decode(std::string_view code, ElfAddress address);

private:
    [[nodiscard]] Instruction describe() const;
    [[nodiscard]] std::string mnemonic() const;

    bool long_mode_;
    Syntax syntax_;
    std::size_t handle_ = 0;
    cs_insn* found_ = nullptr;
};

}  // namespace op
