#include "libop/symbols/line_index.h"

namespace op {

LineIndex::LineIndex(const CompileUnits& units, SourcePaths& paths)
    : units_(&units), paths_(&paths), sequences_(units.all().size()) {}

std::span<const LineSequence> LineIndex::sequences_of(std::size_t unit) {
    std::optional<std::vector<LineSequence>>& sequences = sequences_[unit];
    if (!sequences) {
        const UnitFiles& files = units_->all()[unit].files;
        sequences = read_line_sequences(*files.sections, files.offset);
        std::erase_if(*sequences,
                      [&](const LineSequence& sequence) { return !units_->is_linked(sequence.start); });
        std::ranges::stable_sort(*sequences, {}, &LineSequence::start);
    }
    return *sequences;
}

std::optional<LineIndex::Match> LineIndex::find(ElfAddress address) {
    for (const std::size_t unit : units_->covering(address)) {
        if (const LineSequence* sequence = find_covering(sequences_of(unit), address)) {
            const auto after = std::ranges::upper_bound(sequence->rows, address, {}, &LineRow::address);
            const auto first =
                std::ranges::lower_bound(sequence->rows, after[-1].address, {}, &LineRow::address);
            return Match{unit, {first, after}};
        }
    }
    return std::nullopt;
}

std::optional<SourceLine> LineIndex::source_of(std::size_t unit, const LineRow& row) {
    return paths_->locate(units_->all()[unit].files, row.file, row.line);
}

// Of the rows at one address, all but the last are statements that left no instruction.
std::optional<SourceLine> LineIndex::line_at(ElfAddress address) {
    const std::optional<Match> match = find(address);
    return match ? source_of(match->unit, match->rows.back()) : std::nullopt;
}

bool LineIndex::has_opening_row(ElfAddress start) {
    const std::optional<Match> match = find(start);
    return !match || match->rows.front().ends_prologue == 0;
}

// A function's opening is the first statement at its address. Later rows are its body, perhaps inlined
// from another file; an earlier one that is no statement trails the function before.
std::optional<SourceLine> LineIndex::entry_line(ElfAddress start) {
    const std::optional<Match> match = find(start);
    if (!match) {
        return std::nullopt;
    }
    const auto opening =
        std::ranges::find_if(match->rows, [](const LineRow& row) { return row.is_statement != 0; });
    return source_of(match->unit, opening != match->rows.end() ? *opening : match->rows.back());
}

}  // namespace op
