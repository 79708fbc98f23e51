// The source lines of one file's DWARF. A unit's lines are decoded when an address first falls in it.
#pragma once

#include "libop/symbols/compile_units.h"
#include "libop/symbols/line_program.h"
#include "libop/symbols/source_line.h"

#include <optional>
#include <vector>

namespace op {

class LineIndex {
public:
    /// `file` must outlive this.
    explicit LineIndex(const ElfFile& file);

    [[nodiscard]] bool empty() const { return units_.all().empty(); }

    /// The line of the instruction at `address`.
    [[nodiscard]] std::optional<SourceLine> line_at(ElfAddress address);
    /// The line that opens the function at `start`.
    [[nodiscard]] std::optional<SourceLine> entry_line(ElfAddress start);

private:
    struct UnitLines {
        LineProgram program;             ///< With only the linked sequences, sorted.
        std::vector<std::string> paths;  ///< For each file; empty until needed.
    };
    /// The rows that share the address which is nearest at or below the one sought.
    struct Match {
        UnitLines* unit = nullptr;
        std::span<const LineRow> rows;
    };

    UnitLines& lines_of(std::size_t unit);
    std::optional<Match> find(ElfAddress address);
    static std::optional<SourceLine> source_of(UnitLines& unit, const LineRow& row);

    CompileUnits units_;
    LineSections sections_;
    std::vector<std::unique_ptr<UnitLines>> lines_;  // By unit.
};

}  // namespace op
