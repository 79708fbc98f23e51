#include "libop/symbols/line_index.h"

#include <boost/filesystem/path.hpp>

namespace op {
namespace {

std::string full_path(std::string_view compile_folder, const LineFile& file) {
    boost::filesystem::path path;
    for (const std::string_view part : {compile_folder, file.folder, file.name}) {
        if (part.starts_with('/')) {
            path.clear();
        }
        path /= std::string(part);
    }
    const std::string normal = path.lexically_normal().string();
    return normal.substr(normal.starts_with("./") ? 2 : 0);
}

}  // namespace

LineIndex::LineIndex(const ElfFile& file)
    : units_(file),
      sections_{.line = file.contents(file.find_debug_section(".debug_line")),
                .line_strings = file.contents(file.find_debug_section(".debug_line_str")),
                .strings = file.contents(file.find_debug_section(".debug_str"))},
      lines_(units_.all().size()) {}

LineIndex::UnitLines& LineIndex::lines_of(std::size_t unit) {
    if (!lines_[unit]) {
        LineProgram program = read_line_program(sections_, units_.all()[unit].line_offset);
        std::erase_if(program.sequences,
                      [&](const LineSequence& sequence) { return !units_.is_linked(sequence.start); });
        std::ranges::stable_sort(program.sequences, {}, &LineSequence::start);
        if (program.compile_folder.empty()) {
            program.compile_folder = units_.all()[unit].folder;
        }
        lines_[unit] = std::make_unique<UnitLines>();
        lines_[unit]->paths.resize(program.files.size());
        lines_[unit]->program = std::move(program);
    }
    return *lines_[unit];
}

std::optional<LineIndex::Match> LineIndex::find(ElfAddress address) {
    for (const std::size_t unit : units_.covering(address)) {
        UnitLines& lines = lines_of(unit);
        if (const auto* sequence = find_covering<LineSequence>(lines.program.sequences, address)) {
            const auto after = std::ranges::upper_bound(sequence->rows, address, {}, &LineRow::address);
            const auto first =
                std::ranges::lower_bound(sequence->rows, after[-1].address, {}, &LineRow::address);
            return Match{&lines, {first, after}};
        }
    }
    return std::nullopt;
}

std::optional<SourceLine> LineIndex::source_of(UnitLines& unit, const LineRow& row) {
    if (row.file >= unit.paths.size() || unit.program.files[row.file].name.empty()) {
        return std::nullopt;
    }
    std::string& path = unit.paths[row.file];
    if (path.empty()) {
        path = full_path(unit.program.compile_folder, unit.program.files[row.file]);
    }
    return SourceLine{path, row.line};
}

// Of the rows at one address, all but the last are statements that left no instruction.
std::optional<SourceLine> LineIndex::line_at(ElfAddress address) {
    const std::optional<Match> match = find(address);
    return match ? source_of(*match->unit, match->rows.back()) : std::nullopt;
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
    return source_of(*match->unit, opening != match->rows.end() ? *opening : match->rows.back());
}

}  // namespace op
