// Reads a function's name and declaration from DWARF. They are spread over a chain of entries: an instance
// refers to the definition, and that to the declaration. After LTO or dwz these can be in different files.
#pragma once

#include "libop/dwarf/source_paths.h"

namespace op {

class FunctionEntries {
public:
    struct Description {
        std::string name;  ///< As in InlinedCall. Empty if the chain is broken.
        SourceLine declaration;
    };

    /// Both must outlive this.
    FunctionEntries(DwarfData& dwarf, SourcePaths& paths) : dwarf_(&dwarf), paths_(&paths) {}

    /// The reference lasts as long as this object.
    [[nodiscard]] const Description& describe(Dwarf_Die function);

    /// Pairs `line` with the file that `file_attribute` of `entry` names. The file is empty if there is none.
    [[nodiscard]] SourceLine source_of(Dwarf_Die& entry, unsigned file_attribute, std::uint64_t line);

private:
    std::vector<Dwarf_Die> chain_from(Dwarf_Die entry);
    std::string_view first_text(std::span<Dwarf_Die> chain, unsigned attribute);
    SourceLine declaration_of(std::span<Dwarf_Die> chain);
    std::string qualified_name(Dwarf_Die entry, unsigned depth);
    std::string unnamed_scope(Dwarf_Die& entry);
    /// The children that are scopes or may contain one, in file order, up to `end` if it is not null.
    std::span<const Dwarf_Die> branches_of(Dwarf_Die& parent, const void* end);
    std::optional<Dwarf_Die> enclosing_scope(Dwarf_Die& entry);

    DwarfData* dwarf_;
    SourcePaths* paths_;
    std::map<const void*, Description> descriptions_;
    std::map<const void*, std::vector<Dwarf_Die>> branches_;
};

}  // namespace op
