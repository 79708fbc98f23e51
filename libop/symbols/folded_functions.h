// What DWARF tells of the functions that gcc folded, beyond what their symbols do.
//
// gcc still describes a function that it folded into another, but without any code. Its symbol then names
// the other's code; or, if its address matters, a jump to that code; or it is gone, if that code was
// cloned afterwards. A name that was only ever an alias is not described at all.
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

    /// Whether the unit of `function` defines just one of its names. That shows the others to be aliases
    /// only if no linker folded across units.
    [[nodiscard]] bool has_one_definition(const Symbol& function);

    /// Whether `name`, which only jumps to the code at `target`, was folded and not written that way.
    [[nodiscard]] bool is_folded_jump(const std::string& name, ElfAddress target);

    /// The functions without code whose result, parameters and variables are, type for type, those of the
    /// function at `start`. Nothing more says where such a function went, so it may be listed for several.
    [[nodiscard]] std::vector<std::string> lost_twins(ElfAddress start);

private:
    /// The tag and the type of a function, and of each of its parameters and variables.
    using Shape = std::vector<std::pair<int, const void*>>;

    struct Unit {
        std::vector<Dwarf_Die> with_code;
        RangeIndex ranges;  ///< Of `with_code`.
        std::set<std::string> names_with_code;
        std::map<std::string, Dwarf_Die> without_code;
        std::optional<std::map<Shape, std::vector<std::string>>> names_by_shape;  ///< Of `without_code`.
    };

    /// Empty if there is no unit, or its entries cannot be had.
    Unit& unit_at(ElfAddress address);
    void add_definition(Unit& unit, Dwarf_Die& entry);
    Shape shape_of(Dwarf_Die function);

    DwarfData* dwarf_;
    CompileUnits* units_;
    FunctionEntries functions_;
    std::map<std::size_t, Unit> by_position_;
};

}  // namespace op
