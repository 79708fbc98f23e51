#include "libop/dwarf/split_unit.h"

#include "libop/elf/byte_cursor.h"

#include <dwarf.h>
#include <elf.h>

#include <array>
#include <cstring>

namespace op {
namespace {

constexpr std::size_t max_joined_size = std::size_t{1} << 30U;

/// Concatenates all sections of that name: gcc gives each type unit its own.
std::string joined_sections(const ElfFile& file, std::string_view name) {
    std::string joined;
    for (const ElfSection& section : file.sections()) {
        const bool is_wanted = section.name == name ||
                               (section.name.starts_with(".z") && section.name.substr(2) == name.substr(1));
        if (is_wanted && joined.size() < max_joined_size) {
            joined += file.contents(&section);
        }
    }
    return joined;
}

std::string elf_image_of(const SplitSections& sections) {
    constexpr std::size_t count = 5;  // Including the null section and .shstrtab.
    std::array<Elf64_Shdr, count> headers{};
    std::string image(sizeof(Elf64_Ehdr) + sizeof headers, '\0');
    std::string names(1, '\0');
    std::size_t last = 0;
    const auto add = [&](std::string_view name, std::uint32_t type, std::string_view content) {
        headers.at(++last) = {.sh_name = static_cast<Elf64_Word>(names.size()),
                              .sh_type = type,
                              .sh_offset = image.size(),
                              .sh_size = content.size(),
                              .sh_addralign = 1};
        image += content;
        names.append(name).push_back('\0');
    };
    add(".debug_info.dwo", SHT_PROGBITS, sections.info);
    add(".debug_types.dwo", SHT_PROGBITS, sections.types);
    add(".debug_abbrev.dwo", SHT_PROGBITS, sections.abbreviations);
    add("", SHT_STRTAB, names + '\0');

    const Elf64_Ehdr header{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_REL,
        .e_version = EV_CURRENT,
        .e_shoff = sizeof(Elf64_Ehdr),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = count,
        .e_shstrndx = count - 1};
    std::memcpy(image.data(), &header, sizeof header);
    std::memcpy(&image[sizeof header], headers.data(), sizeof headers);
    return image;
}

std::string_view bytes_from(std::string_view bytes, std::uint64_t offset) {
    return offset < bytes.size() ? bytes.substr(offset) : std::string_view{};
}

std::optional<std::uint64_t> table_element(std::string_view table, std::uint64_t index, unsigned size) {
    if (size == 0 || index >= table.size() / size) {
        return std::nullopt;
    }
    return ByteCursor(table.substr(index * size)).number(size);
}

/// The size of the length field at the start of a unit or table.
unsigned initial_length_size(unsigned offset_size) {
    return offset_size == 8 ? 12 : 4;
}

}  // namespace

std::unique_ptr<SplitUnit> SplitUnit::read(const ElfFile& dwo, const Skeleton& skeleton) {
    const auto section = [&](std::string_view name) { return dwo.contents(dwo.find_debug_section(name)); };
    const std::string info = joined_sections(dwo, ".debug_info.dwo");
    const std::string types = joined_sections(dwo, ".debug_types.dwo");
    std::unique_ptr<SplitUnit> unit = read({.info = info,
                                            .types = types,
                                            .abbreviations = section(".debug_abbrev.dwo"),
                                            .string_offsets = section(".debug_str_offsets.dwo"),
                                            .range_lists = section(".debug_rnglists.dwo")},
                                           skeleton);
    if (unit) {
        unit->own_strings_ = section(".debug_str.dwo");
        unit->strings_ = unit->own_strings_;
    }
    return unit;
}

std::unique_ptr<SplitUnit> SplitUnit::read(const SplitSections& sections, const Skeleton& skeleton) {
    auto unit = std::make_unique<SplitUnit>();
    unit->skeleton_ = skeleton;
    unit->string_offsets_ = sections.string_offsets;
    unit->range_lists_ = sections.range_lists;
    unit->strings_ = sections.strings;
    unit->image_ = elf_image_of(sections);
    unit->elf_.reset(elf_memory(unit->image_.data(), unit->image_.size()));
    if (unit->elf_) {
        unit->dwarf_.reset(dwarf_begin_elf(unit->elf_.get(), DWARF_C_READ, nullptr));
    }
    return unit->dwarf_ && unit->find_root() ? std::move(unit) : nullptr;
}

bool SplitUnit::find_root() {
    Dwarf_CU* unit = nullptr;
    std::uint8_t type = 0;
    std::uint64_t id = 0;
    while (dwarf_get_units(handle(), unit, &unit, &version_, &type, &root_, nullptr) == 0) {
        if (type == DW_UT_split_compile && root_.addr != nullptr &&
            dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &id, &address_size_, &offset_size_) ==
                0 &&
            id == skeleton_.id) {
            return true;
        }
    }
    return false;
}

// Decodes the raw value. libdw would check an index or offset against sections that it was not given.
std::optional<std::uint64_t> SplitUnit::value_of(const Dwarf_Attribute& attribute) const {
    ByteCursor cursor(bytes_from(image_, offset_in(image_, attribute.valp)));
    const unsigned form = attribute.form;
    std::uint64_t value = 0;
    if (form >= DW_FORM_strx1 && form <= DW_FORM_strx4) {
        value = cursor.number(form - DW_FORM_strx1 + 1);
    } else if (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4) {
        value = cursor.number(form - DW_FORM_addrx1 + 1);
    } else if (form == DW_FORM_sec_offset) {
        value = cursor.number(offset_size_);
    } else if (form == DW_FORM_data4 || form == DW_FORM_data8) {  // An offset, before DWARF 4.
        value = cursor.number(form == DW_FORM_data4 ? 4 : 8);
    } else {
        value = cursor.uleb128();
    }
    return cursor.failed() ? std::nullopt : std::optional(value);
}

std::string_view SplitUnit::text(Dwarf_Attribute& attribute) const {
    const unsigned form = attribute.form;
    if (form != DW_FORM_strx && form != DW_FORM_GNU_str_index &&
        (form < DW_FORM_strx1 || form > DW_FORM_strx4)) {
        return string_in_table(image_, offset_in(image_, dwarf_formstring(&attribute)));
    }
    const unsigned header_size = version_ >= 5 ? initial_length_size(offset_size_) + 4 : 0;
    const std::optional<std::uint64_t> offset = table_element(
        bytes_from(string_offsets_, header_size), value_of(attribute).value_or(UINT64_MAX), offset_size_);
    return offset ? string_in_table(strings_, *offset) : std::string_view{};
}

/// Returns 0 for a bad index, so that it is treated as discarded code.
std::uint64_t SplitUnit::address_at(std::uint64_t index) const {
    return table_element(skeleton_.addresses, index, address_size_).value_or(0);
}

std::optional<std::uint64_t> SplitUnit::address_of(const Dwarf_Attribute& attribute) const {
    const unsigned form = attribute.form;
    if (form != DW_FORM_addrx && form != DW_FORM_GNU_addr_index &&
        (form < DW_FORM_addrx1 || form > DW_FORM_addrx4)) {
        return std::nullopt;
    }
    return address_at(value_of(attribute).value_or(UINT64_MAX));
}

std::string_view SplitUnit::range_list_of(const Dwarf_Attribute& attribute) const {
    const std::uint64_t value = value_of(attribute).value_or(UINT64_MAX);
    const std::string_view from_base = bytes_from(skeleton_.ranges, skeleton_.ranges_base);
    if (version_ < 5) {
        return bytes_from(from_base, value);
    }
    // Before version 11, gcc kept range lists in the linked file even for DWARF 5.
    const bool has_own = !range_lists_.empty();
    if (attribute.form != DW_FORM_rnglistx) {
        return bytes_from(has_own ? range_lists_ : skeleton_.ranges, value);
    }
    const std::string_view offsets =
        has_own ? bytes_from(range_lists_, initial_length_size(offset_size_) + 8) : from_base;
    return bytes_from(offsets, table_element(offsets, value, offset_size_).value_or(UINT64_MAX));
}

void SplitUnit::for_each_range(Dwarf_Die& entry, const RangeVisitor& visit) const {
    Dwarf_Attribute attribute{};
    if (dwarf_attr(&entry, DW_AT_ranges, &attribute) != nullptr) {
        const std::string_view list = range_list_of(attribute);
        version_ < 5 ? read_range_pairs(list, visit) : read_range_list(list, visit);
        return;
    }
    const std::optional<std::uint64_t> start =
        dwarf_attr(&entry, DW_AT_low_pc, &attribute) != nullptr ? address_of(attribute) : std::nullopt;
    if (!start || dwarf_attr(&entry, DW_AT_high_pc, &attribute) == nullptr) {
        return;
    }
    if (const std::optional<std::uint64_t> end = address_of(attribute)) {
        visit(*start, *end);
    } else if (Dwarf_Word size = 0; dwarf_formudata(&attribute, &size) == 0) {
        visit(*start, *start + size);
    }
}

void SplitUnit::read_range_pairs(std::string_view list, const RangeVisitor& visit) const {
    const std::uint64_t base_mark = address_size_ == 4 ? UINT32_MAX : UINT64_MAX;
    std::uint64_t base = skeleton_.base_address;
    for (ByteCursor cursor(list);;) {
        const std::uint64_t start = cursor.number(address_size_);
        const std::uint64_t end = cursor.number(address_size_);
        if (cursor.failed() || (start == 0 && end == 0)) {
            return;
        }
        base = start == base_mark ? end : base;
        if (!(start == base_mark ? visit(base, base) : visit(base + start, base + end))) {
            return;
        }
    }
}

void SplitUnit::read_range_list(std::string_view list, const RangeVisitor& visit) const {
    std::uint64_t base = skeleton_.base_address;
    for (ByteCursor cursor(list);;) {
        std::uint64_t start = 0;
        std::uint64_t end = 0;
        switch (cursor.byte()) {
            case DW_RLE_base_addressx:
                base = address_at(cursor.uleb128());
                break;
            case DW_RLE_base_address:
                base = cursor.number(address_size_);
                break;
            case DW_RLE_offset_pair:
                start = base + cursor.uleb128();
                end = base + cursor.uleb128();
                break;
            case DW_RLE_startx_endx:
                start = address_at(cursor.uleb128());
                end = address_at(cursor.uleb128());
                break;
            case DW_RLE_startx_length:
                start = address_at(cursor.uleb128());
                end = start + cursor.uleb128();
                break;
            case DW_RLE_start_end:
                start = cursor.number(address_size_);
                end = cursor.number(address_size_);
                break;
            case DW_RLE_start_length:
                start = cursor.number(address_size_);
                end = start + cursor.uleb128();
                break;
            default:
                return;
        }
        if (cursor.failed() || !visit(start, end)) {
            return;
        }
    }
}

}  // namespace op
