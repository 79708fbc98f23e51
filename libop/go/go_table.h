// Go's table of functions, pclntab. The runtime needs it, so it survives `-ldflags='-s -w'`.
#pragma once

#include "libop/dwarf/inlined_call.h"
#include "libop/elf/elf_file.h"

namespace op {

/// A stream of (value, length) pairs that gives a number for each byte of a function.
struct GoPcValues {
    std::string_view bytes;  ///< It ends somewhere within these. Empty if the function has none.
    unsigned instruction_size = 1;

    /// Empty past the function's end, or where the value is negative.
    [[nodiscard]] std::optional<std::uint32_t> at(std::uint64_t offset) const;

    struct Extent {
        std::uint64_t code_size = 0;
        std::size_t encoded_size = 0;
    };
    [[nodiscard]] Extent extent() const;
};

struct GoFunction : ElfRange {
    std::string_view name;
    bool is_outermost = false;
    bool writes_stack_pointer = false;  ///< In a way that `frame_sizes` does not describe.
    GoPcValues frame_sizes;
};

/// Reads the layouts of Go 1.18 and later. The file may be hostile: what cannot be read is missing.
class GoTable {
public:
    /// Whether Go's linker made the file, in any version.
    [[nodiscard]] static bool is_go(const ElfFile& file);
    /// `file` must outlive the table.
    [[nodiscard]] static std::optional<GoTable> read(const ElfFile& file);

    /// Sorted.
    [[nodiscard]] std::vector<GoFunction> functions() const;
    [[nodiscard]] bool has_function_at(ElfAddress address) const { return record_at(address).has_value(); }

    [[nodiscard]] std::optional<SourceLine> line_at(ElfAddress address) const;
    /// The line of the `func` keyword.
    [[nodiscard]] std::optional<SourceLine> entry_line(ElfAddress address) const;
    /// Innermost first. Empty if the chain cannot be read completely.
    [[nodiscard]] std::vector<InlinedCall> inlines_at(ElfAddress address) const;

private:
    struct Record;

    explicit GoTable(const ElfFile& file) : file_(&file) {}

    bool read_header(std::string_view table, ElfAddress address);
    [[nodiscard]] ElfAddress start_of(std::size_t index) const;
    [[nodiscard]] Record record(std::size_t index) const;
    [[nodiscard]] std::optional<std::size_t> record_at(ElfAddress address) const;
    [[nodiscard]] GoPcValues values_at(std::uint64_t offset) const;
    [[nodiscard]] std::optional<SourceLine> line_in(const Record& function, std::uint64_t offset) const;

    const ElfFile* file_;
    bool has_start_lines_ = false;  ///< From Go 1.20.
    unsigned instruction_size_ = 1;
    std::size_t count_ = 0;
    ElfAddress text_;
    ElfAddress function_data_;  ///< Inline trees are at offsets from here. 0 if unknown.
    std::string_view names_;
    std::string_view unit_files_;
    std::string_view file_names_;
    std::string_view values_;
    std::string_view records_;  ///< An index of (start, offset) pairs comes first.
};

}  // namespace op
