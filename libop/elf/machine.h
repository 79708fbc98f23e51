// All that naming functions must know of a processor's instructions and relocations.
//
// x86.cpp answers for x86-64 and i386. For any other machine the answers are empty.
#pragma once

#include "libop/elf/elf_file.h"

#include <optional>
#include <vector>

namespace op {

enum class SlotKind : std::uint8_t {
    other,
    symbol,    ///< The slot gets a symbol's address.
    resolver,  ///< The slot gets what an IFUNC resolver returns.
};

[[nodiscard]] SlotKind slot_kind(const ElfFile& image, std::uint32_t relocation_type);

/// What looks like a PLT stub. It is one if a relocation confirms it.
struct StubCode {
    ElfRange range;
    std::optional<ElfAddress> slot;  ///< The GOT slot that it jumps through.
    /// Otherwise it is the half of a stub that binds lazily, and this is its place in the PLT's relocations.
    std::uint64_t relocation_index = 0;
};

[[nodiscard]] std::vector<StubCode> decode_plt(const ElfFile& image, const ElfSection& section);

/// Where the function at `start` jumps to, if it does nothing else.
[[nodiscard]] std::optional<ElfAddress> sole_jump_target(const ElfFile& image, ElfAddress start);

}  // namespace op
