#include "libop/symbols/elf_symbols.h"

#include "libop/elf/symbol_entries.h"
#include "libop/symbols/shared_code.h"

#include <elf.h>

#include <algorithm>
#include <tuple>

namespace op {
namespace {

/// Whether an untyped symbol is only a label, and not a function.
bool is_marker(std::string_view name) {
    return name.starts_with(".L") || name.starts_with('$') || name.starts_with("__start_") ||
           name.starts_with("__stop_") || name.starts_with(".annobin");
}

bool is_function_symbol(const ElfFile& file, const SymbolEntry& entry) {
    const bool may_be_function = entry.type == STT_FUNC || entry.type == STT_GNU_IFUNC ||
                                 (entry.type == STT_NOTYPE && !is_marker(entry.name));
    if (!may_be_function || entry.name.empty() || entry.section >= file.sections().size()) {
        return false;
    }
    const ElfSection& section = file.sections()[entry.section];
    return (section.flags & SHF_EXECINSTR) != 0 && covers(section, entry.start);
}

/// Ranks the names at one address; lower is better. Leading underscores matter more than weak binding,
/// because C libraries make the standard name a weak alias: `puts` is weak and `_IO_puts` is not.
auto alias_rank(const SymbolEntry& entry) {
    const std::string_view name = entry.name;
    const bool is_local = entry.binding == STB_LOCAL;
    const bool is_generated = name.starts_with("__GI_") || name.find('.') != std::string_view::npos;
    // Among public names prefer the shorter, which is the familiar one (`open`, not `open64`). Among local
    // names prefer the longer, as perf does.
    const auto length = static_cast<std::ptrdiff_t>(name.size());
    return std::tuple(entry.type != STT_GNU_IFUNC, entry.type == STT_NOTYPE, is_local, is_generated,
                      name.find_first_not_of('_'), entry.old_version, entry.binding == STB_WEAK,
                      is_local ? -length : length, name);
}

Symbol merge_aliases(std::span<SymbolEntry> aliases, const SharedCode& shared_code) {
    std::ranges::sort(aliases, {}, alias_rank);
    const SymbolEntry& best = aliases.front();
    Symbol symbol{best.start, best.size, std::string(best.name), shared_code.other_functions(aliases)};
    if (symbol.size == 0) {
        symbol.size = std::ranges::max_element(aliases, {}, &SymbolEntry::size)->size;
    }
    if (best.type == STT_GNU_IFUNC) {
        symbol.name += resolver_suffix;
    }
    return symbol;
}

/// Adds the functions in `section`, or in all sections if it is null.
void add_code_entries(const ElfFile& file, const ElfSection* section, std::vector<SymbolEntry>& entries) {
    for (const std::uint32_t type : {std::uint32_t{SHT_SYMTAB}, std::uint32_t{SHT_DYNSYM}}) {
        std::vector<SymbolEntry> table = read_symbol_entries(file, file.find_section_of_type(type));
        std::erase_if(table, [&](const SymbolEntry& entry) {
            return !is_function_symbol(file, entry) ||
                   (section != nullptr && entry.section != section->index);
        });
        if (entries.empty()) {
            entries = std::move(table);
        } else {
            entries.insert(entries.end(), table.begin(), table.end());
        }
    }
}

std::vector<Symbol> merge_entries(const ElfFile& file, std::vector<SymbolEntry> entries) {
    std::ranges::stable_sort(entries, {}, &SymbolEntry::start);
    const SharedCode shared_code(file, entries);

    std::vector<Symbol> symbols;
    symbols.reserve(entries.size());
    for (auto first = entries.begin(); first != entries.end();) {
        const auto last = std::find_if(first, entries.end(),
                                       [&](const SymbolEntry& entry) { return entry.start != first->start; });
        symbols.push_back(merge_aliases({first, last}, shared_code));
        first = last;
    }
    return symbols;
}

}  // namespace

std::vector<Symbol> read_function_symbols(const ElfFile& file, const ElfFile* mini_debug_info) {
    std::vector<SymbolEntry> entries;
    add_code_entries(file, nullptr, entries);
    if (mini_debug_info != nullptr) {
        add_code_entries(*mini_debug_info, nullptr, entries);
    }
    return merge_entries(file, std::move(entries));
}

std::vector<Symbol> read_module_functions(const ElfFile& module) {
    std::vector<SymbolEntry> entries;
    if (const ElfSection* text = module.find_section(".text")) {
        add_code_entries(module, text, entries);
    }
    return merge_entries(module, std::move(entries));
}

}  // namespace op
