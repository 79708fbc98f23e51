#include "libop/dwarf/line_program.h"

#include "libop/elf/byte_cursor.h"
#include "libop/elf/elf_file.h"

#include <dwarf.h>

#include <utility>

namespace op {
namespace {

constexpr std::uint64_t dwarf64_escape = 0xffffffff;
constexpr std::uint32_t max_file_index = 0x3fffffff;
// One byte can add a row or a file, and a section can decompress to a thousand times its size.
constexpr std::size_t max_rows = std::size_t{1} << 24U;
constexpr std::size_t max_paths = std::size_t{1} << 20U;

struct Encoding {
    std::uint64_t version = 0;
    unsigned offset_size = 4;
    std::uint64_t instruction_size = 1;
    bool starts_as_statement = true;
    std::uint64_t line_base = 0;
    unsigned line_range = 0;
    unsigned opcode_base = 0;
    std::string_view operand_counts;  ///< For the standard opcodes, starting at 1.
};

void read_opcode_parameters(ByteCursor& header, Encoding& encoding) {
    encoding.instruction_size = header.byte();
    if (encoding.version >= 4) {
        header.byte();  // Operations per instruction, for VLIW processors.
    }
    encoding.starts_as_statement = header.byte() != 0;
    encoding.line_base = header.signed_number(1);
    encoding.line_range = header.byte();
    encoding.opcode_base = header.byte();
    encoding.operand_counts = header.take(encoding.opcode_base - 1);
}

struct PathEntry {
    std::string_view path;
    std::uint64_t dir_index = 0;
    std::string_view md5;
};

/// Reads a field of a DWARF 5 directory or file entry, as a string or as a number.
PathEntry read_field(ByteCursor& header, std::uint64_t form, const Encoding& encoding,
                     const LineSections& sections) {
    switch (form) {
        case DW_FORM_string:
            return {.path = header.string()};
        case DW_FORM_line_strp:
            return {.path = string_in_table(sections.line_strings, header.number(encoding.offset_size))};
        case DW_FORM_strp:
            return {.path = string_in_table(sections.strings, header.number(encoding.offset_size))};
        case DW_FORM_udata:
            return {.dir_index = header.uleb128()};
        case DW_FORM_data1:
            return {.dir_index = header.number(1)};
        case DW_FORM_data2:
            return {.dir_index = header.number(2)};
        case DW_FORM_data4:
            return {.dir_index = header.number(4)};
        case DW_FORM_data8:
            return {.dir_index = header.number(8)};
        case DW_FORM_data16:
            return {.md5 = header.take(16)};
        case DW_FORM_block:
            header.take(header.uleb128());
            return {};
        default:
            header.fail();
            return {};
    }
}

std::vector<PathEntry> read_described_entries(ByteCursor& header, const Encoding& encoding,
                                              const LineSections& sections) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> fields(header.byte());
    for (auto& [meaning, form] : fields) {
        meaning = header.uleb128();
        form = header.uleb128();
    }
    std::vector<PathEntry> entries;
    const std::uint64_t count = header.uleb128();
    if (count > max_paths) {
        header.fail();
    }
    for (std::uint64_t left = count; left > 0 && !fields.empty() && !header.failed(); --left) {
        PathEntry& entry = entries.emplace_back();
        for (const auto& [meaning, form] : fields) {
            const PathEntry field = read_field(header, form, encoding, sections);
            if (meaning == DW_LNCT_path) {
                entry.path = field.path;
            } else if (meaning == DW_LNCT_directory_index) {
                entry.dir_index = field.dir_index;
            } else if (meaning == DW_LNCT_MD5) {
                entry.md5 = field.md5;
            }
        }
    }
    return entries;
}

/// Before DWARF 5, the directory and file lists are numbered from 1 and end with an empty name.
std::vector<PathEntry> read_listed_entries(ByteCursor& header, bool are_files) {
    std::vector<PathEntry> entries(1);
    for (std::string_view path = header.string(); !path.empty(); path = header.string()) {
        entries.push_back({.path = path});
        if (entries.size() > max_paths) {
            header.fail();
        }
        if (are_files) {
            entries.back().dir_index = header.uleb128();
            header.uleb128();  // Modification time.
            header.uleb128();  // Size.
        }
    }
    return entries;
}

LineFiles read_files(ByteCursor& header, const Encoding& encoding, const LineSections& sections) {
    LineFiles listed;
    const auto read_entries = [&](bool are_files) {
        return encoding.version >= 5 ? read_described_entries(header, encoding, sections)
                                     : read_listed_entries(header, are_files);
    };
    std::vector<PathEntry> dirs = read_entries(false);
    if (!dirs.empty()) {
        listed.compile_dir = std::exchange(dirs[0].path, {});
    }
    for (const PathEntry& file : read_entries(true)) {
        const bool has_dir = file.dir_index < dirs.size();
        listed.files.push_back(has_dir ? LineFile{dirs[file.dir_index].path, file.path, file.md5}
                                       : LineFile{});
    }
    return listed;
}

/// The state machine of section 6.2 of the DWARF standard, without the registers that no report uses.
class LineMachine {
public:
    LineMachine(const Encoding& encoding, std::string_view code) : encoding_(encoding), code_(code) {
        start_sequence();
    }

    std::vector<LineSequence> run() {
        while (!code_.empty() && rows_kept_ + rows_.size() <= max_rows) {
            const unsigned opcode = code_.byte();
            if (opcode >= encoding_.opcode_base) {
                run_special(opcode - encoding_.opcode_base);
            } else if (opcode == 0) {
                run_extended(ByteCursor(code_.take(code_.uleb128())));
            } else {
                run_standard(opcode);
            }
        }
        return std::move(sequences_);
    }

private:
    void run_special(unsigned step) {
        advance(step / encoding_.line_range);
        row_.line += static_cast<std::uint32_t>(encoding_.line_base + step % encoding_.line_range);
        add_row();
    }

    void add_row() {
        rows_.push_back(row_);
        row_.ends_prologue = 0;
    }

    void run_extended(ByteCursor instruction) {
        const unsigned opcode = instruction.byte();
        if (opcode == DW_LNE_set_address) {
            set_address({instruction.number(instruction.rest().size())});
        } else if (opcode == DW_LNE_end_sequence) {
            end_sequence();
            start_sequence();
        }
    }

    void run_standard(unsigned opcode) {
        switch (opcode) {
            case DW_LNS_copy:
                add_row();
                break;
            case DW_LNS_advance_pc:
                advance(code_.uleb128());
                break;
            case DW_LNS_advance_line:
                row_.line += static_cast<std::uint32_t>(code_.sleb128());
                break;
            case DW_LNS_set_file:
                row_.file = code_.uleb128() & max_file_index;
                break;
            case DW_LNS_negate_stmt:
                row_.is_statement = row_.is_statement == 0 ? 1 : 0;
                break;
            case DW_LNS_set_prologue_end:
                row_.ends_prologue = 1;
                break;
            case DW_LNS_const_add_pc:
                advance((UINT8_MAX - encoding_.opcode_base) / encoding_.line_range);
                break;
            case DW_LNS_fixed_advance_pc:
                row_.address.value += code_.number(2);
                break;
            default:
                for (auto left = static_cast<std::uint8_t>(encoding_.operand_counts[opcode - 1]); left > 0;
                     --left) {
                    code_.uleb128();
                }
        }
    }

    void advance(std::uint64_t instructions) {
        row_.address.value += instructions * encoding_.instruction_size;
    }

    /// A function's last rows can have the address of the next function. The assembler then sets that address
    /// again, to reset gcc's view numbers. Drop those rows, or they would pass for its first line.
    void set_address(ElfAddress address) {
        while (!rows_.empty() && rows_.back().address == address) {
            rows_.pop_back();
        }
        row_.address = address;
    }

    void start_sequence() {
        rows_.clear();
        row_ = {.line = 1, .file = 1};
        row_.is_statement = encoding_.starts_as_statement ? 1 : 0;
    }

    void end_sequence() {
        if (!rows_.empty() && rows_.front().address < row_.address &&
            std::ranges::is_sorted(rows_, {}, &LineRow::address)) {
            sequences_.push_back({rows_.front().address, row_.address - rows_.front().address, rows_});
            rows_kept_ += rows_.size();
        }
    }

    Encoding encoding_;
    ByteCursor code_;
    LineRow row_;
    std::vector<LineRow> rows_;
    std::vector<LineSequence> sequences_;
    std::size_t rows_kept_ = 0;
};

struct Program {
    Encoding encoding;
    LineFiles listed;
    std::string_view code;
};

/// If the header is damaged, the result has no files and no code.
Program read_program(const LineSections& sections, std::uint64_t offset) {
    ByteCursor section(sections.line);
    section.take(offset);
    Encoding encoding;
    std::uint64_t length = section.number(4);
    if (length == dwarf64_escape) {
        encoding.offset_size = 8;
        length = section.number(8);
    }
    ByteCursor unit(section.take(length));
    encoding.version = unit.number(2);
    if (encoding.version < 2 || encoding.version > 5) {
        return {};
    }
    if (encoding.version == 5) {
        unit.take(2);  // The sizes of an address and of a segment selector.
    }
    ByteCursor header(unit.take(unit.number(encoding.offset_size)));
    read_opcode_parameters(header, encoding);
    LineFiles listed = read_files(header, encoding, sections);
    if (header.failed() || encoding.line_range == 0) {
        return {};
    }
    return {encoding, std::move(listed), unit.rest()};
}

}  // namespace

LineFiles read_line_files(const LineSections& sections, std::uint64_t offset) {
    return read_program(sections, offset).listed;
}

std::vector<LineSequence> read_line_sequences(const LineSections& sections, std::uint64_t offset) {
    const Program program = read_program(sections, offset);
    return LineMachine(program.encoding, program.code).run();
}

}  // namespace op
