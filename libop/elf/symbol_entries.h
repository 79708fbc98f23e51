// The entries of .symtab and .dynsym, the same for both ELF classes.
#pragma once

#include "libop/elf/elf_file.h"

#include <string_view>
#include <vector>

namespace op {

struct SymbolEntry {
    std::string_view name;  ///< Without any version suffix. Points into the file.
    ElfAddress start;
    std::uint64_t size = 0;
    std::uint16_t section = 0;        ///< An index, or SHN_*.
    std::uint8_t type = 0;            ///< STT_*
    std::uint8_t binding = 0;         ///< STB_*
    bool old_version = false;         ///< Kept for programs linked long ago: `name@V` rather than `name@@V`.
    bool has_version_suffix = false;  ///< As only a name from `.symver` has.
    bool hidden = false;
};

/// In the table's order, so that a symbol's index is its position. Empty for null. No more than `most`.
[[nodiscard]] std::vector<SymbolEntry> read_symbol_entries(const ElfFile& file, const ElfSection* table,
                                                           std::size_t most = SIZE_MAX);

}  // namespace op
