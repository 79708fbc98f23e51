#include "libop/symbols/compile_units.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

namespace op {
namespace {

std::string_view compile_folder(const ElfFile& file, Dwarf_Die& unit) {
    Dwarf_Attribute attribute{};
    if (dwarf_attr(&unit, DW_AT_comp_dir, &attribute) == nullptr) {
        return {};
    }
    // For these libdw would open whatever file this one names, without checking that it matches.
    if (attribute.form == DW_FORM_GNU_strp_alt || attribute.form == DW_FORM_strp_sup) {
        return {};
    }
    const char* text = dwarf_formstring(&attribute);
    if (text == nullptr) {
        return {};
    }
    // libdw checks where a string starts, but not in every version that it ends.
    for (const char* name : {".debug_str", ".debug_line_str", ".debug_info"}) {
        const std::string_view section = file.contents(file.find_debug_section(name));
        const auto offset =
            reinterpret_cast<std::uintptr_t>(text) - reinterpret_cast<std::uintptr_t>(section.data());
        if (offset < section.size()) {
            return string_in_table(section, offset);
        }
    }
    return {};
}

}  // namespace

CompileUnits::CompileUnits(const ElfFile& file)
    : dwarf_(dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr), dwarf_end), code_(file.code_ranges()) {
    if (dwarf_) {
        read_units(file);
    }
    std::ranges::stable_sort(ranges_, {}, &UnitRange::start);
    ElfAddress reach;
    for (UnitRange& range : ranges_) {
        reach = std::max(reach, range.end);
        range.reach = reach;
    }
}

void CompileUnits::read_units(const ElfFile& file) {
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die{};
    while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
        Dwarf_Attribute attribute{};
        Dwarf_Word line_offset = 0;
        if (die.addr == nullptr ||
            dwarf_formudata(dwarf_attr(&die, DW_AT_stmt_list, &attribute), &line_offset) != 0) {
            continue;
        }
        const std::size_t ranges_before = ranges_.size();
        Dwarf_Addr base = 0;
        Dwarf_Addr start = 0;
        Dwarf_Addr end = 0;
        for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
            if (start < end && is_linked({start})) {
                ranges_.push_back({.start{start}, .end{end}, .unit = units_.size()});
            }
        }
        if (ranges_.size() > ranges_before) {
            units_.push_back({dwarf_dieoffset(&die), line_offset, compile_folder(file, die)});
        }
    }
}

std::vector<std::size_t> CompileUnits::covering(ElfAddress address) const {
    std::vector<std::size_t> units;
    auto range = std::ranges::upper_bound(ranges_, address, {}, &UnitRange::start);
    while (range != ranges_.begin() && (--range)->reach > address) {
        if (range->end > address) {
            units.push_back(range->unit);
        }
    }
    std::ranges::sort(units);  // A linker keeps the first copy.
    return units;
}

bool CompileUnits::is_linked(ElfAddress start) const {
    return start.value > 1 && find_covering<ElfRange>(code_, start) != nullptr;
}

}  // namespace op
