#include "libop/dwarf/dwarf_data.h"

#include "libop/elf/byte_cursor.h"

#include <dwarf.h>
#include <fmt/format.h>
#include <gelf.h>

#include <array>

namespace op {
namespace {

constexpr unsigned max_nesting_depth = 1024;

bool may_hold_strings(std::string_view section) {
    return section.find("debug_str") != std::string_view::npos ||
           section.find("debug_line_str") != std::string_view::npos ||
           section.find("debug_info") != std::string_view::npos || section.ends_with("debug_types");
}

/// Variable locations, macros and name indexes, which no report uses.
bool is_never_read(std::string_view section) {
    constexpr auto endings =
        std::to_array<std::string_view>({"debug_loc", "debug_loclists", "debug_macro", "debug_macinfo",
                                         "debug_aranges", "debug_names", "_pubnames", "_pubtypes"});
    return std::ranges::any_of(endings, [&](std::string_view ending) { return section.ends_with(ending); });
}

/// libdw loads and decompresses every section that it knows, unless its type is SHT_NOBITS.
void hide_from_libdw(const ElfFile& file, const ElfSection& section) {
    Elf_Scn* handle = elf_getscn(file.handle(), section.index);
    if (GElf_Shdr header{}; gelf_getshdr(handle, &header) != nullptr) {
        header.sh_type = SHT_NOBITS;
        gelf_update_shdr(handle, &header);
    }
}

bool is_skeleton(const Dwarf_Die& unit) {
    std::uint8_t type = 0;
    return dwarf_cu_info(unit.cu, nullptr, &type, nullptr, nullptr, nullptr, nullptr, nullptr) == 0 &&
           type == DW_UT_skeleton;
}

/// `furthest` is the last entry visited so far.
void walk_below(Dwarf_Die& parent, std::size_t parent_value, const EntryVisitor& visit, const void*& furthest,
                unsigned depth) {
    Dwarf_Die entry{};
    bool has_entry = depth <= max_nesting_depth && dwarf_child(&parent, &entry) == 0;
    while (has_entry && entry.addr > furthest) {
        furthest = entry.addr;
        walk_below(entry, visit(entry, parent_value), visit, furthest, depth + 1);
        has_entry = dwarf_siblingof(&entry, &entry) == 0;
    }
}

}  // namespace

DwarfData::Part::Part(const ElfFile& file)
    : lines{.line = file.contents(file.find_debug_section(".debug_line")),
            .line_strings = file.contents(file.find_debug_section(".debug_line_str")),
            .strings = file.contents(file.find_debug_section(".debug_str"))} {
    for (const ElfSection& section : file.sections()) {
        if (is_never_read(section.name)) {
            hide_from_libdw(file, section);
        } else if (section.name.starts_with(".debug_") && (section.flags & SHF_COMPRESSED) != 0) {
            static_cast<void>(file.contents(&section));  // Decompress it here: libdw may lack zstd.
        }
    }
    dwarf.reset(dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr));
    for (const ElfSection& section : file.sections()) {
        Elf_Scn* handle = elf_getscn(file.handle(), section.index);
        const Elf_Data* data =
            dwarf && may_hold_strings(section.name) ? elf_getdata(handle, nullptr) : nullptr;
        if (data != nullptr && data->d_buf != nullptr) {
            string_sections.emplace_back(static_cast<const char*>(data->d_buf), data->d_size);
        }
    }
}

DwarfData::DwarfData(const ElfFile& file, const DebugSearch& search)
    : file_(&file),
      alternate_file_(find_alternate_file(file, search)),
      main_(file),
      split_search_(file, search) {
    if (alternate_file_) {
        alternate_ = Part(*alternate_file_);
    }
    if (main_.dwarf && alternate_.dwarf) {
        dwarf_setalt(main_.dwarf.get(), alternate_.dwarf.get());
    } else if (const AlternateLink link = read_alternate_link(file); !link.id.empty() && file.has_dwarf()) {
        missing_files_.insert(
            fmt::format("{}, which dwz made, was not found or is from another build", link.name));
    }
}

bool DwarfData::can_read(const Dwarf_Attribute& attribute) const {
    const bool is_in_alternate = attribute.form == DW_FORM_GNU_strp_alt ||
                                 attribute.form == DW_FORM_strp_sup ||
                                 attribute.form == DW_FORM_GNU_ref_alt ||
                                 attribute.form == DW_FORM_ref_sup4 || attribute.form == DW_FORM_ref_sup8;
    return !is_in_alternate || (alternate_.dwarf && dwarf_cu_getdwarf(attribute.cu) == handle());
}

std::string_view DwarfData::text(Dwarf_Die& entry, unsigned attribute_name) const {
    Dwarf_Attribute attribute{};
    if (dwarf_attr(&entry, attribute_name, &attribute) == nullptr || !can_read(attribute)) {
        return {};
    }
    if (const Split* split = split_of(entry)) {
        return split->unit->text(attribute);
    }
    const char* start = dwarf_formstring(&attribute);
    for (const Part* part : {&main_, &alternate_}) {
        for (const std::string_view section : part->string_sections) {
            if (const std::uint64_t offset = offset_in(section, start); offset < section.size()) {
                return string_in_table(section, offset);
            }
        }
    }
    return {};
}

std::optional<Dwarf_Die> DwarfData::reference(Dwarf_Die& entry, unsigned attribute_name) const {
    Dwarf_Attribute attribute{};
    Dwarf_Die target{};
    if (dwarf_attr(&entry, attribute_name, &attribute) == nullptr || !can_read(attribute)) {
        return std::nullopt;
    }
    if (attribute.form != DW_FORM_ref_sup4 && attribute.form != DW_FORM_ref_sup8) {
        return dwarf_formref_die(&attribute, &target) != nullptr ? std::optional(target) : std::nullopt;
    }
    // libdw would resolve DW_FORM_ref_sup* in the main file instead of the supplementary one.
    const std::string_view info = file_->contents(file_->find_debug_section(".debug_info"));
    ByteCursor cursor(info);
    cursor.take(offset_in(info, attribute.valp));
    const std::uint64_t offset = cursor.number(attribute.form == DW_FORM_ref_sup4 ? 4 : 8);
    if (cursor.failed() || dwarf_offdie(alternate_.dwarf.get(), offset, &target) == nullptr) {
        return std::nullopt;
    }
    return target;
}

std::optional<std::uint64_t> DwarfData::number(Dwarf_Die& entry, unsigned attribute_name) {
    Dwarf_Attribute attribute{};
    Dwarf_Word value = 0;
    if (dwarf_formudata(dwarf_attr(&entry, attribute_name, &attribute), &value) != 0) {
        return std::nullopt;
    }
    return value;
}

void DwarfData::for_each_range(Dwarf_Die& entry, const RangeVisitor& visit) const {
    if (const Split* split = split_of(entry)) {
        split->unit->for_each_range(entry, visit);
        return;
    }
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    std::ptrdiff_t next = dwarf_ranges(&entry, 0, &base, &start, &end);
    while (next > 0 && visit(start, end)) {
        next = dwarf_ranges(&entry, next, &base, &start, &end);
    }
}

const DwarfData::Split* DwarfData::split_of(const Dwarf_Die& entry) const {
    const auto found = splits_by_handle_.find(dwarf_cu_getdwarf(entry.cu));
    return found != splits_by_handle_.end() ? found->second : nullptr;
}

Skeleton DwarfData::read_skeleton(Dwarf_Die& unit) const {
    Skeleton skeleton;
    Dwarf_Half version = 0;
    dwarf_cu_info(unit.cu, &version, nullptr, nullptr, nullptr, &skeleton.id, nullptr, nullptr);
    if (Dwarf_Addr base = 0; dwarf_lowpc(&unit, &base) == 0) {
        skeleton.base_address = base;
    }
    const auto base_of = [&](unsigned standard, unsigned gnu) {
        return number(unit, dwarf_hasattr(&unit, standard) != 0 ? standard : gnu).value_or(0);
    };
    const std::string_view addresses = file_->contents(file_->find_debug_section(".debug_addr"));
    skeleton.addresses = addresses.substr(
        std::min<std::uint64_t>(base_of(DW_AT_addr_base, DW_AT_GNU_addr_base), addresses.size()));
    skeleton.ranges =
        file_->contents(file_->find_debug_section(version < 5 ? ".debug_ranges" : ".debug_rnglists"));
    skeleton.ranges_base = base_of(DW_AT_rnglists_base, DW_AT_GNU_ranges_base);
    return skeleton;
}

FoundUnit DwarfData::search_for(Dwarf_Die& unit) {
    const unsigned name = dwarf_hasattr(&unit, DW_AT_dwo_name) != 0 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name;
    FoundUnit found = split_search_.find(read_skeleton(unit), text(unit, name), text(unit, DW_AT_comp_dir));
    if (!found.unit) {
        missing_files_.insert(found.problem);
    }
    return found;
}

std::set<SplitFile> DwarfData::split_files() {
    std::set<SplitFile> files;
    Dwarf_CU* next = nullptr;
    Dwarf_Die unit{};
    while (dwarf_get_units(handle(), next, &next, nullptr, nullptr, &unit, nullptr) == 0) {
        if (unit.addr != nullptr && is_skeleton(unit)) {
            if (const FoundUnit found = search_for(unit); found.unit) {
                files.insert(found.file);
            }
        }
    }
    return files;
}

std::optional<Dwarf_Die> DwarfData::full_unit(Dwarf_Die unit) {
    if (!is_skeleton(unit)) {
        return unit;
    }
    const auto [position, is_new] = splits_.try_emplace(unit.cu);
    Split& split = position->second;
    if (is_new) {
        split = {unit, search_for(unit).unit};
    }
    if (!split.unit) {
        return std::nullopt;
    }
    splits_by_handle_.emplace(split.unit->handle(), &split);
    return split.unit->root();
}

std::optional<UnitFiles> DwarfData::files_of(const Dwarf_Die& entry) {
    Dwarf_Die unit{};
    if (const Split* split = split_of(entry); split != nullptr && split->unit->root().cu == entry.cu) {
        unit = split->skeleton;
    } else if (dwarf_cu_die(entry.cu, &unit, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) ==
               nullptr) {
        return std::nullopt;
    }
    const Dwarf* dwarf = dwarf_cu_getdwarf(unit.cu);
    const Part& part = dwarf == handle() ? main_ : alternate_;
    const std::optional<std::uint64_t> offset = number(unit, DW_AT_stmt_list);
    if (!offset || dwarf != part.dwarf.get()) {
        return std::nullopt;
    }
    return UnitFiles{&part.lines, *offset, text(unit, DW_AT_comp_dir)};
}

void walk_entries(Dwarf_Die& root, std::size_t root_value, const EntryVisitor& visit) {
    const void* furthest = root.addr;
    walk_below(root, root_value, visit, furthest, 0);
}

}  // namespace op
