// Decodes one compile unit's part of .debug_line, DWARF 2 to 5.
//
// libdw's decoder sorts the rows of all sequences into one list. But a linker moves a discarded function's
// sequence to address 0, where a long one overlaps real code, and once sorted its rows look like real ones.
// This decoder keeps the sequences apart.
#pragma once

#include "libop/elf/elf_range.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace op {

struct LineSections {
    std::string_view line;          ///< .debug_line
    std::string_view line_strings;  ///< .debug_line_str
    std::string_view strings;       ///< .debug_str
};

struct LineRow {
    ElfAddress address;
    std::uint32_t line = 0;
    std::uint32_t file : 30 = 0;  ///< An index into `files`, not checked.
    std::uint32_t is_statement : 1 = 0;
    std::uint32_t ends_prologue : 1 = 0;
};

/// Contiguous code.
struct LineSequence {
    ElfAddress start;
    std::uint64_t size = 0;
    std::vector<LineRow> rows;  ///< In order of address; the first is at `start`.
};

struct LineFile {
    std::string_view dir;   ///< Empty or relative if within the compile directory.
    std::string_view name;  ///< Empty if unknown.
    std::string_view md5;   ///< Raw; empty if not recorded.
};

/// Its strings point into the sections.
struct LineFiles {
    std::string_view compile_dir;  ///< Only from DWARF 5 on. Before that, see DW_AT_comp_dir.
    std::vector<LineFile> files;
};

[[nodiscard]] LineFiles read_line_files(const LineSections& sections, std::uint64_t offset);

/// If the program is damaged, returns the complete sequences before the damage.
[[nodiscard]] std::vector<LineSequence> read_line_sequences(const LineSections& sections,
                                                            std::uint64_t offset);

}  // namespace op
