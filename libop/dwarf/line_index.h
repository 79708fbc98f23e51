// Finds the source line at an address. Each compile unit's line table is decoded on first use.
#pragma once

#include "libop/dwarf/compile_units.h"
#include "libop/dwarf/source_paths.h"

#include <optional>
#include <vector>

namespace op {

class LineIndex {
public:
    /// Both must outlive this.
    LineIndex(const CompileUnits& units, SourcePaths& paths);

    /// The line of the instruction at `address`.
    [[nodiscard]] std::optional<SourceLine> line_at(ElfAddress address);
    /// The line where the function at `start` begins.
    [[nodiscard]] std::optional<SourceLine> entry_line(ElfAddress start);
    /// False if the function has no prologue, and its first row is already one of its body.
    [[nodiscard]] bool has_opening_row(ElfAddress start);

private:
    /// The rows at the highest address that is not above the one sought.
    struct Match {
        std::size_t unit = 0;
        std::span<const LineRow> rows;
    };

    /// Sorted, and without those that the linker discarded.
    std::span<const LineSequence> sequences_of(std::size_t unit);
    std::optional<Match> find(ElfAddress address);
    std::optional<SourceLine> source_of(std::size_t unit, const LineRow& row);

    const CompileUnits* units_;
    SourcePaths* paths_;
    std::vector<std::optional<std::vector<LineSequence>>> sequences_;  // By unit.
};

}  // namespace op
