// The instructions and relocations that symbolization needs to know, which depend on the architecture.
//
// For machines other than x86-64, i386 and arm64 the results are empty.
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

/// Code that looks like a PLT stub. It is one only if a relocation confirms it.
struct StubCode {
    ElfRange range;
    std::optional<ElfAddress> slot;  ///< The GOT slot that it jumps through.
    /// Without a `slot`, this is the lazy-binding half of a stub, and this is its index in .rela.plt.
    std::uint64_t relocation_index = 0;
};

[[nodiscard]] std::vector<StubCode> decode_plt(const ElfFile& image, const ElfSection& section);

/// Where the function at `start` jumps to, if it does nothing else.
[[nodiscard]] std::optional<ElfAddress> tail_jump_target(const ElfFile& image, ElfAddress start);

/// Whether `function` has what looks like a jump to somewhere in `target`.
[[nodiscard]] bool jumps_into(const ElfFile& image, const ElfRange& function, const ElfRange& target);

/// One architecture's versions of those.
struct MachineCode {
    decltype(op::slot_kind)* slot_kind;
    decltype(op::decode_plt)* decode_plt;
    decltype(op::tail_jump_target)* tail_jump_target;
    decltype(op::jumps_into)* jumps_into;
};
extern const MachineCode x86_code;
extern const MachineCode arm64_code;

}  // namespace op
