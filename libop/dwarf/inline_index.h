// Finds the inlined calls at an address. Each compile unit is indexed on first use.
#pragma once

#include "libop/dwarf/compile_units.h"
#include "libop/dwarf/function_entries.h"
#include "libop/dwarf/inlined_call.h"

namespace op {

class InlineIndex {
public:
    /// All three must outlive this.
    InlineIndex(DwarfData& dwarf, CompileUnits& units, SourcePaths& paths);

    /// Innermost first. Empty if any of them has no name.
    [[nodiscard]] std::vector<InlinedCall> calls_at(ElfAddress address);
    /// Where the function is defined whose code lies at that address, whatever was inlined there.
    [[nodiscard]] std::optional<SourceLine> declaration_at(ElfAddress address);

private:
    static constexpr std::size_t no_body = SIZE_MAX;

    /// A function's code, or an inlined copy of it inside `caller`.
    struct Body {
        Dwarf_Die entry{};
        std::size_t caller = no_body;
    };
    struct UnitBodies {
        std::vector<Body> bodies;  ///< A caller comes before what was inlined into it.
        RangeIndex ranges;
    };

    UnitBodies& bodies_of(std::size_t unit);
    std::size_t add_body(UnitBodies& unit, Dwarf_Die& entry, std::size_t enclosing);
    std::vector<InlinedCall> chain_from(UnitBodies& unit, std::size_t innermost);

    DwarfData* dwarf_;
    CompileUnits* units_;
    FunctionEntries functions_;
    std::map<std::size_t, UnitBodies> bodies_;  // By unit.
};

}  // namespace op
