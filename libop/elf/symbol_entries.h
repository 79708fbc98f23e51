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
    bool old_version = false;         ///< A compatibility symbol: `name@V` rather than `name@@V`.
    bool has_version_suffix = false;  ///< Only names from `.symver` have one.
    bool hidden = false;
};

/// At most `max_count` entries, in the table's order. Empty if `table` is null.
[[nodiscard]] std::vector<SymbolEntry> read_symbol_entries(const ElfFile& file, const ElfSection* table,
                                                           std::size_t max_count = SIZE_MAX);

}  // namespace op
