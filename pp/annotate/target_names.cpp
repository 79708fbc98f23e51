#include "pp/annotate/target_names.h"

#include "libop/base/text.h"
#include "libop/elf/symbol_entries.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

namespace op {

TargetNames::TargetNames(ImageSymbols& symbols, Demangle demangling, const Layout& layout)
    : symbols_(&symbols), demangling_(demangling), layout_(&layout) {
    const ElfFile& image = symbols.image();
    const ElfSection* table = image.find_section_of_type(SHT_SYMTAB);
    for (const SymbolEntry& entry :
         read_symbol_entries(image, table != nullptr ? table : image.find_section_of_type(SHT_DYNSYM))) {
        if (entry.type == STT_OBJECT && entry.section != SHN_UNDEF && entry.size > 0) {
            variables_.push_back({entry.start, entry.size, std::string(entry.name)});
        }
    }
    std::ranges::stable_sort(variables_, {}, &Symbol::start);
}

std::string TargetNames::describe(ElfAddress address, ElfAddress function_start) {
    const Symbol* symbol = symbols_->function_at(address);
    if (symbol == nullptr) {
        symbol = find_covering<Symbol>(variables_, address);
    }
    if (symbol == nullptr) {
        return fmt::format("{:x}", address.value);
    }
    const std::uint64_t offset = address - symbol->start;
    if (symbol->start == function_start && layout_->appearance().compact()) {
        return fmt::format("{:x} <+{:#x}>", address.value, offset);
    }
    std::string& name = shown_[symbol];
    if (name.empty()) {
        name = printable(layout_->abbreviate(demangle(symbol->name, demangling_)));
    }
    return fmt::format("{:x} <{}{}>", address.value, name, offset == 0 ? "" : fmt::format("+{:#x}", offset));
}

}  // namespace op
