// The entries of a REL or RELA section, the same for both ELF classes.
#pragma once

#include "libop/elf/elf_file.h"

namespace op {

struct Relocation {
    ElfAddress slot;
    std::uint32_t type = 0;
    std::uint64_t symbol = 0;
    std::optional<std::uint64_t> addend;  ///< Empty for REL, where the slot itself holds it.
};

/// Empty if `section` is null.
[[nodiscard]] std::vector<Relocation> read_relocations(const ElfFile& image, const ElfSection* section);

}  // namespace op
