#include "libop/symbols/folded_functions.h"

#include "libop/symbols/shared_code.h"

#include <dwarf.h>

namespace op {

FoldedFunctions::FoldedFunctions(DwarfData& dwarf, CompileUnits& units, SourcePaths& paths)
    : dwarf_(&dwarf), units_(&units), functions_(dwarf, paths) {}

FoldedFunctions::Unit& FoldedFunctions::unit_at(ElfAddress address) {
    const std::vector<std::size_t> positions = units_->covering(address);
    const auto [found, is_new] = by_position_.try_emplace(positions.empty() ? SIZE_MAX : positions.front());
    Unit& unit = found->second;
    if (!is_new || positions.empty()) {
        return unit;
    }
    if (std::optional<Dwarf_Die> root = dwarf_->full_unit(units_->all()[positions.front()].root)) {
        walk_entries(*root, 0, [&](Dwarf_Die& entry, std::size_t) -> std::size_t {
            add_definition(unit, entry);
            return 0;
        });
    }
    unit.ranges.finish();
    std::erase_if(unit.without_code,
                  [&](const auto& entry) { return unit.names_with_code.contains(entry.first); });
    return unit;
}

void FoldedFunctions::add_definition(Unit& unit, Dwarf_Die& entry) {
    if (dwarf_tag(&entry) != DW_TAG_subprogram || dwarf_hasattr(&entry, DW_AT_declaration) != 0 ||
        dwarf_hasattr(&entry, DW_AT_inline) != 0) {
        return;
    }
    const std::string& name = functions_.describe(entry).name;
    if (name.empty()) {
        return;
    }
    if (dwarf_hasattr(&entry, DW_AT_low_pc) == 0 && dwarf_hasattr(&entry, DW_AT_ranges) == 0) {
        unit.without_code.emplace(name, entry);
        return;
    }
    units_->add_ranges(entry, unit.with_code.size(), unit.ranges);
    unit.with_code.push_back(entry);
    unit.names_with_code.insert(name);
}

bool FoldedFunctions::has_one_definition(const Symbol& function) {
    // gcc gives a static C++ function no linkage name to compare.
    if (is_mangled(function.name) || std::ranges::any_of(function.aliases, is_mangled)) {
        return false;
    }
    const Unit& unit = unit_at(function.start);
    const auto is_defined = [&](const std::string& symbol) {
        const std::string name = symbol.substr(0, symbol.find('.'));
        return unit.names_with_code.contains(name) || unit.without_code.contains(name);
    };
    return std::ranges::count_if(function.aliases, is_defined) + (is_defined(function.name) ? 1 : 0) == 1;
}

bool FoldedFunctions::is_folded_jump(const std::string& name, ElfAddress target) {
    return unit_at(target).without_code.contains(name);
}

FoldedFunctions::Shape FoldedFunctions::shape_of(Dwarf_Die function) {
    Dwarf_Die definition = dwarf_->reference(function, DW_AT_abstract_origin).value_or(function);
    Shape shape{{DW_TAG_subprogram, dwarf_->reference(definition, DW_AT_type).value_or(Dwarf_Die{}).addr}};
    walk_entries(definition, 0, [&](Dwarf_Die& entry, std::size_t is_inlined) -> std::size_t {
        const int tag = dwarf_tag(&entry);
        if (is_inlined == 0 && (tag == DW_TAG_formal_parameter || tag == DW_TAG_variable)) {
            shape.emplace_back(tag, dwarf_->reference(entry, DW_AT_type).value_or(Dwarf_Die{}).addr);
        }
        return tag == DW_TAG_lexical_block ? is_inlined : 1;
    });
    return shape;
}

std::vector<std::string> FoldedFunctions::folded_candidates(ElfAddress start) {
    Unit& unit = unit_at(start);
    const std::vector<std::size_t> owners = unit.ranges.owners_of(start);
    if (owners.empty() || unit.without_code.empty()) {
        return {};
    }
    const Shape shape = shape_of(unit.with_code[owners.front()]);
    // Without local variables the match is too weak: many functions have the same parameters, and an unused
    // function has no code either.
    if (std::ranges::count(shape, DW_TAG_variable, &Shape::value_type::first) == 0) {
        return {};
    }
    if (!unit.names_by_shape) {
        auto& names = unit.names_by_shape.emplace();
        for (auto& [name, entry] : unit.without_code) {
            // After LTO, functions that were only inlined also have no code. Skip those.
            if (dwarf_hasattr(&entry, DW_AT_abstract_origin) == 0) {
                names[shape_of(entry)].push_back(name);
            }
        }
    }
    return (*unit.names_by_shape)[shape];
}

}  // namespace op
