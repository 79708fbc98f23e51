// Uses DWARF to find functions that gcc merged by identical code folding (-fipa-icf).
//
// A folded function still has a DWARF entry, but without code. Its symbol points at the surviving function;
// or at a jump to it, if its address must be unique; or is missing, if the survivor was later cloned. A plain
// alias has no DWARF entry at all.
#pragma once

#include "libop/dwarf/compile_units.h"
#include "libop/dwarf/function_entries.h"
#include "libop/symbols/symbol.h"

#include <set>

namespace op {

class FoldedFunctions {
public:
    /// All three must outlive this.
    FoldedFunctions(DwarfData& dwarf, CompileUnits& units, SourcePaths& paths);

    /// Whether DWARF defines exactly one of the names of `function`. If so, the others are plain aliases,
    /// unless the linker folded functions across compile units.
    [[nodiscard]] bool has_one_definition(const Symbol& function);

    /// Whether `name`, which only jumps to `target`, was folded into it, rather than written as a tail call.
    [[nodiscard]] bool is_folded_jump(const std::string& name, ElfAddress target);

    /// Functions without code that may have been folded into the one at `start`: their return, parameter and
    /// local variable types are the same. DWARF says no more, so one may be listed for several functions.
    [[nodiscard]] std::vector<std::string> folded_candidates(ElfAddress start);

private:
    /// The tag and the type of a function, and of each of its parameters and variables.
    using Shape = std::vector<std::pair<int, const void*>>;

    struct Unit {
        std::vector<Dwarf_Die> with_code;
        RangeIndex ranges;  ///< Indexes `with_code`.
        std::set<std::string> names_with_code;
        std::map<std::string, Dwarf_Die> without_code;
        std::optional<std::map<Shape, std::vector<std::string>>> names_by_shape;  ///< Indexes `without_code`.
    };

    /// Empty if no unit covers the address, or its entries cannot be read.
    Unit& unit_at(ElfAddress address);
    void add_definition(Unit& unit, Dwarf_Die& entry);
    Shape shape_of(Dwarf_Die function);

    DwarfData* dwarf_;
    CompileUnits* units_;
    FunctionEntries functions_;
    std::map<std::size_t, Unit> by_position_;
};

}  // namespace op
