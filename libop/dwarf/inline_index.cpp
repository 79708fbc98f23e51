#include "libop/dwarf/inline_index.h"

#include <dwarf.h>

namespace op {

InlineIndex::InlineIndex(DwarfData& dwarf, CompileUnits& units, SourcePaths& paths)
    : dwarf_(&dwarf), units_(&units), functions_(dwarf, paths) {}

std::vector<InlinedCall> InlineIndex::calls_at(ElfAddress address) {
    for (const std::size_t position : units_->covering(address)) {
        UnitBodies& unit = bodies_of(position);
        if (const std::vector<std::size_t> bodies = unit.ranges.owners_of(address); !bodies.empty()) {
            return chain_from(unit, bodies.back());
        }
    }
    return {};
}

std::optional<SourceLine> InlineIndex::declaration_at(ElfAddress address) {
    for (const std::size_t position : units_->covering(address)) {
        UnitBodies& unit = bodies_of(position);
        if (const std::vector<std::size_t> bodies = unit.ranges.owners_of(address); !bodies.empty()) {
            const SourceLine& line = functions_.describe(unit.bodies[bodies.front()].entry).declaration;
            return line.file.empty() ? std::nullopt : std::optional(line);
        }
    }
    return std::nullopt;
}

InlineIndex::UnitBodies& InlineIndex::bodies_of(std::size_t unit) {
    const auto [found, is_new] = bodies_.try_emplace(unit);
    UnitBodies& bodies = found->second;
    if (std::optional<Dwarf_Die> root = is_new ? dwarf_->full_unit(units_->all()[unit].root) : std::nullopt) {
        walk_entries(*root, no_body, [&](Dwarf_Die& entry, std::size_t enclosing) {
            return add_body(bodies, entry, enclosing);
        });
        bodies.ranges.finish();
    }
    return bodies;
}

// Inlined calls in a function that the linker discarded have addresses relative to 0, which can overlap real
// code. So they are dropped along with that function.
std::size_t InlineIndex::add_body(UnitBodies& unit, Dwarf_Die& entry, std::size_t enclosing) {
    const int tag = dwarf_tag(&entry);
    const std::size_t body = unit.bodies.size();
    if (tag == DW_TAG_subprogram) {
        if (!units_->add_ranges(entry, body, unit.ranges)) {
            return no_body;
        }
        unit.bodies.push_back({entry, no_body});
        return body;
    }
    if (tag == DW_TAG_inlined_subroutine && enclosing != no_body) {
        units_->add_ranges(entry, body, unit.ranges);
        unit.bodies.push_back({entry, enclosing});
        return body;
    }
    return enclosing;
}

std::vector<InlinedCall> InlineIndex::chain_from(UnitBodies& unit, std::size_t innermost) {
    std::vector<InlinedCall> calls;
    for (Body* body = &unit.bodies[innermost]; body->caller != no_body; body = &unit.bodies[body->caller]) {
        const auto& [name, declaration] =
            functions_.describe(dwarf_->reference(body->entry, DW_AT_abstract_origin).value_or(body->entry));
        if (name.empty()) {
            return {};
        }
        const std::uint64_t line = DwarfData::number(body->entry, DW_AT_call_line).value_or(0);
        calls.push_back({name, functions_.source_of(body->entry, DW_AT_call_file, line), declaration});
    }
    return calls;
}

}  // namespace op
