// Which compile units claim an address, from the units' own ranges: clang writes no .debug_aranges.
#pragma once

#include "libop/elf/elf_file.h"

#include <memory>
#include <string_view>
#include <vector>

struct Dwarf;

namespace op {

struct CompileUnit {
    std::uint64_t die_offset = 0;   ///< In .debug_info.
    std::uint64_t line_offset = 0;  ///< In .debug_line.
    std::string_view folder;        ///< The compile directory; may be empty.
};

class CompileUnits {
public:
    /// `file` must outlive this.
    explicit CompileUnits(const ElfFile& file);

    /// Those that have both code and lines.
    [[nodiscard]] std::span<const CompileUnit> all() const { return units_; }

    /// Positions in all(). There are several where the linker merged copies of a function.
    [[nodiscard]] std::vector<std::size_t> covering(ElfAddress address) const;

    /// False for the start of code that the linker discarded, which it sets to 0, 1 or -1.
    [[nodiscard]] bool is_linked(ElfAddress start) const;

private:
    struct UnitRange {
        ElfAddress start;
        ElfAddress end;
        ElfAddress reach;  ///< The highest end of this range and all before it.
        std::size_t unit = 0;
    };

    void read_units(const ElfFile& file);

    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
    std::vector<ElfRange> code_;
    std::vector<CompileUnit> units_;
    std::vector<UnitRange> ranges_;
};

}  // namespace op
