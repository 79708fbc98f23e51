// Finds the compile units that cover an address. Uses their own ranges, as clang writes no .debug_aranges.
#pragma once

#include "libop/dwarf/dwarf_data.h"
#include "libop/dwarf/range_index.h"

#include <vector>

namespace op {

struct CompileUnit {
    Dwarf_Die root{};
    UnitFiles files;
};

class CompileUnits {
public:
    /// `dwarf` must outlive this. `code` is the file's code_ranges().
    CompileUnits(DwarfData& dwarf, std::vector<ElfRange> code);

    /// The units that have both code and line data.
    [[nodiscard]] std::span<const CompileUnit> all() const { return units_; }

    /// Indexes into all(). There are several if the linker merged copies of a function. It kept the first.
    [[nodiscard]] std::vector<std::size_t> covering(ElfAddress address) const {
        return ranges_.owners_of(address);
    }

    /// False for code that the linker discarded, whose start address it sets to 0, 1 or -1.
    [[nodiscard]] bool is_linked(ElfAddress start) const;

    /// Adds the linked code of `entry` to `index`. False if there is none.
    bool add_ranges(Dwarf_Die& entry, std::size_t owner, RangeIndex& index);

private:
    const DwarfData* dwarf_;
    std::vector<ElfRange> code_;
    std::vector<CompileUnit> units_;
    RangeIndex ranges_;
    /// Entries can share a range list, so a small file could otherwise describe any number of ranges.
    std::size_t ranges_left_ = std::size_t{32} << 20U;
};

}  // namespace op
