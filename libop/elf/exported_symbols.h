// Looks up what an image exports, which stripping keeps.
#pragma once

#include "libop/elf/symbol_entries.h"

#include <elf.h>

namespace op {

/// Valid as long as the file.
class ExportedSymbols {
public:
    explicit ExportedSymbols(const ElfFile& file) : entries_(read_symbol_entries(file, table_of(file))) {}

    /// Its size is 0 if the image does not define it.
    [[nodiscard]] ElfRange operator[](std::string_view name) const {
        const auto found = std::ranges::find_if(entries_, [&](const SymbolEntry& entry) {
            return entry.section != SHN_UNDEF && entry.name == name;
        });
        return found != entries_.end() ? ElfRange{found->start, found->size} : ElfRange{};
    }

private:
    /// A program that is linked statically has only the full table.
    static const ElfSection* table_of(const ElfFile& file) {
        const ElfSection* table = file.find_section_of_type(SHT_DYNSYM);
        return table != nullptr ? table : file.find_section_of_type(SHT_SYMTAB);
    }

    std::vector<SymbolEntry> entries_;
};

}  // namespace op
