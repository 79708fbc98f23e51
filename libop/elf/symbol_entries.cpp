#include "libop/elf/symbol_entries.h"

#include "libop/elf/byte_cursor.h"

#include <gelf.h>

namespace op {
namespace {

constexpr std::size_t max_entries = std::size_t{8} << 20U;
constexpr std::size_t max_name_length = 65536;
constexpr unsigned hidden_version_flag = 0x8000;

void set_name(SymbolEntry& entry, std::string_view name) {
    const std::size_t at = name.find('@');
    entry.name = name.substr(0, at);
    entry.has_version_suffix = at != std::string_view::npos;
    if (entry.has_version_suffix && !name.substr(at).starts_with("@@")) {
        entry.old_version = true;
    }
}

}  // namespace

std::vector<SymbolEntry> read_symbol_entries(const ElfFile& file, const ElfSection* table,
                                             std::size_t max_count) {
    if (file.contents(table).empty() || table->link >= file.sections().size()) {
        return {};
    }
    Elf_Data* data = elf_getdata(elf_getscn(file.handle(), table->index), nullptr);
    const std::string_view names = file.contents(&file.sections()[table->link]);
    ByteCursor versions(table->type == SHT_DYNSYM ? file.contents(file.find_section_of_type(SHT_GNU_versym))
                                                  : "");

    // Names can overlap in the string table, so a small file could give a million symbols a huge name each.
    const std::size_t max_name_bytes = std::min<std::size_t>(names.size() * 8 + (16U << 20U), 1U << 30U);
    std::size_t name_bytes = 0;

    std::vector<SymbolEntry> entries;
    max_count = std::min(max_count, max_entries);
    entries.reserve(std::min<std::size_t>(data->d_size / sizeof(Elf64_Sym), max_count));
    GElf_Sym symbol{};
    for (int index = 0; entries.size() < max_count && name_bytes < max_name_bytes &&
                        gelf_getsym(data, index, &symbol) != nullptr;
         ++index) {
        // Names are scattered over the string table, so cache misses would dominate this loop.
        if (GElf_Sym later; gelf_getsym(data, index + 8, &later) != nullptr && later.st_name < names.size()) {
            __builtin_prefetch(&names[later.st_name]);
        }
        SymbolEntry entry{.start{symbol.st_value},
                          .size = symbol.st_size,
                          .section = symbol.st_shndx,
                          .type = static_cast<std::uint8_t>(GELF_ST_TYPE(symbol.st_info)),
                          .binding = static_cast<std::uint8_t>(GELF_ST_BIND(symbol.st_info)),
                          .old_version = (versions.number(2) & hidden_version_flag) != 0,
                          .hidden = GELF_ST_VISIBILITY(symbol.st_other) == STV_HIDDEN};
        const std::string_view name = string_in_table(names, symbol.st_name, max_name_length);
        const bool too_long = name.empty() && symbol.st_name < names.size() && names[symbol.st_name] != '\0';
        name_bytes += too_long ? max_name_length : name.size();
        set_name(entry, name);
        entries.push_back(entry);
    }
    return entries;
}

}  // namespace op
