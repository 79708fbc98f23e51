// The source lines of one file's DWARF. A unit's lines are decoded when an address first falls in it.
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
    /// The line that opens the function at `start`.
    [[nodiscard]] std::optional<SourceLine> entry_line(ElfAddress start);
    /// False if the function has no prologue, and its first row is already one of its body.
    [[nodiscard]] bool has_opening_row(ElfAddress start);

private:
    /// The rows that share the address which is nearest at or below the one sought.
    struct Match {
        std::size_t unit = 0;
        std::span<const LineRow> rows;
    };

    /// Only those that are linked, sorted.
    std::span<const LineSequence> sequences_of(std::size_t unit);
    std::optional<Match> find(ElfAddress address);
    std::optional<SourceLine> source_of(std::size_t unit, const LineRow& row);

    const CompileUnits* units_;
    SourcePaths* paths_;
    std::vector<std::optional<std::vector<LineSequence>>> sequences_;  // By unit.
};

}  // namespace op
