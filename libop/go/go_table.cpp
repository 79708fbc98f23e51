#include "libop/go/go_table.h"

#include "libop/elf/byte_cursor.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace op {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view magic_of_go_118 = "\xf0\xff\xff\xff\0\0"sv;
constexpr std::string_view magic_of_go_120 = "\xf1\xff\xff\xff\0\0"sv;
constexpr std::size_t max_name_size = 4096;
constexpr std::size_t max_values_size = std::size_t{1} << 20U;

std::string_view from(std::string_view bytes, std::uint64_t offset) {
    return bytes.substr(std::min(offset, bytes.size()));
}

std::uint32_t entry_of(std::string_view table, std::uint64_t index) {
    return static_cast<std::uint32_t>(ByteCursor(from(table, 4 * index)).number(4));
}

/// Calls `visit` with each value and the offset at which it ends, until that returns true. Gives what is
/// left.
template <class Visit>
std::string_view for_each_value(const GoPcValues& values, Visit visit) {
    ByteCursor cursor(values.bytes);
    std::uint32_t value = UINT32_MAX;
    for (std::uint64_t end = 0; !cursor.empty();) {
        const auto change = static_cast<std::uint32_t>(cursor.uleb128());
        if (change == 0 && end != 0) {
            break;
        }
        value += (change >> 1U) ^ (0 - (change & 1U));  // Zigzag.
        end += cursor.uleb128() * values.instruction_size;
        if (visit(value, end) || end == 0) {
            break;
        }
    }
    return cursor.rest();
}

/// The words of runtime.moduledata, which starts with a pointer to the table and one to its names.
std::vector<std::uint64_t> read_module_data(const ElfFile& file, ElfAddress table, ElfAddress names) {
    constexpr std::size_t word_count = 41;
    const std::uint64_t word = file.address_size();
    std::vector<std::uint64_t> words(word_count);
    for (const char* name : {".go.module", ".noptrdata"}) {
        for (ByteCursor data(file.contents(file.find_section(name))); !data.empty();) {
            ByteCursor candidate = data;
            if (data.number(word) == table.value && ByteCursor(data).number(word) == names.value) {
                std::ranges::generate(words, [&] { return candidate.number(word); });
                return words;
            }
        }
    }
    // In a position-independent file, some linkers leave the pointers only in the relocations.
    const auto for_each_relocation = [&](auto visit) {
        for (ByteCursor all(file.contents(file.find_section(".rela.dyn"))); !all.empty();) {
            const std::uint64_t place = all.number(word);
            all.number(word);
            visit(place, all.number(word));
        }
    };
    std::uint64_t start = 0;
    for_each_relocation([&](std::uint64_t place, std::uint64_t value) {
        start = value == names.value ? place - word : start;
    });
    for_each_relocation([&](std::uint64_t place, std::uint64_t value) {
        if (start != 0 && place - start < word_count * word) {
            words[(place - start) / word] = value;
        }
    });
    return words;
}

}  // namespace

std::optional<std::uint32_t> GoPcValues::at(std::uint64_t offset) const {
    std::uint32_t found = UINT32_MAX;
    for_each_value(*this, [&](std::uint32_t value, std::uint64_t end) {
        found = offset < end ? value : found;
        return offset < end;
    });
    return found <= INT32_MAX ? std::optional(found) : std::nullopt;
}

GoPcValues::Extent GoPcValues::extent() const {
    std::uint64_t code_size = 0;
    const std::string_view rest = for_each_value(*this, [&](std::uint32_t /*value*/, std::uint64_t end) {
        code_size = end;
        return false;
    });
    return {code_size, bytes.size() - rest.size()};
}

/// runtime._func.
struct GoTable::Record {
    GoFunction function;
    GoPcValues files;
    GoPcValues lines;
    GoPcValues inline_indexes;
    std::uint32_t first_file = 0;
    std::uint32_t start_line = 0;
    std::optional<ElfAddress> inline_tree;
};

bool GoTable::is_go(const ElfFile& file) {
    return file.find_section(".go.buildinfo") != nullptr || file.find_section(".gopclntab") != nullptr;
}

std::optional<GoTable> GoTable::read(const ElfFile& file) {
    if (!is_go(file)) {
        return std::nullopt;
    }
    // An external linker merges it into the last of these.
    for (const char* name : {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"}) {
        const ElfSection* section = file.find_section(name);
        const std::string_view bytes = file.contents(section);
        for (const std::string_view magic : {magic_of_go_120, magic_of_go_118}) {
            for (std::size_t at = bytes.find(magic); at < bytes.size(); at = bytes.find(magic, at + 1)) {
                GoTable table(file);
                if (table.read_header(bytes.substr(at), section->start + at)) {
                    return table;
                }
                if (table.count_ != 0) {  // Looking for the module's data is slow, so it is done once.
                    return std::nullopt;
                }
            }
        }
    }
    return std::nullopt;
}

bool GoTable::read_header(std::string_view table, ElfAddress address) {
    ByteCursor header(table);
    has_start_lines_ = header.take(magic_of_go_120.size()) == magic_of_go_120;
    instruction_size_ = header.byte();
    const unsigned word = header.byte();
    const std::uint64_t count = header.number(word);
    header.take(std::uint64_t{2} * word);
    const std::uint64_t names_offset = header.number(word);
    names_ = from(table, names_offset);
    for (std::string_view* part : {&unit_files_, &file_names_, &values_, &records_}) {
        *part = from(table, header.number(word));
    }
    if (word != file_->address_size() || instruction_size_ == 0 || count == 0 ||
        count >= records_.size() / 8) {
        return false;
    }
    count_ = count;
    const std::vector<std::uint64_t> module = read_module_data(*file_, address, address + names_offset);
    text_ = {module[22]};
    function_data_ = {module[has_start_lines_ ? 40 : 38]};
    return text_.value != 0;
}

ElfAddress GoTable::start_of(std::size_t index) const {
    return text_ + entry_of(records_, 2 * index);
}

GoPcValues GoTable::values_at(std::uint64_t offset) const {
    return {offset == 0 ? "" : from(values_, offset).substr(0, max_values_size), instruction_size_};
}

GoTable::Record GoTable::record(std::size_t index) const {
    constexpr unsigned top_frame_flag = 1;
    constexpr unsigned sp_write_flag = 2;
    constexpr std::uint64_t inline_index_table = 2;
    constexpr std::uint64_t inline_tree_data = 3;

    ByteCursor fields(from(records_, entry_of(records_, 2 * index + 1)));
    Record record;
    GoFunction& function = record.function;
    function.start = start_of(index);
    function.size = std::max(start_of(index + 1), function.start) - function.start;
    fields.number(4);
    function.name = string_in_table(names_, fields.number(4), max_name_size);
    fields.number(8);
    function.frame_sizes = values_at(fields.number(4));
    record.files = values_at(fields.number(4));
    record.lines = values_at(fields.number(4));
    const std::uint64_t table_count = fields.number(4);
    record.first_file = static_cast<std::uint32_t>(fields.number(4));
    record.start_line = has_start_lines_ ? static_cast<std::uint32_t>(fields.number(4)) : 0;
    fields.byte();
    const unsigned flags = fields.byte();
    function.is_outermost = (flags & top_frame_flag) != 0;
    function.writes_stack_pointer = (flags & sp_write_flag) != 0;
    fields.byte();
    const std::uint64_t data_count = fields.byte();
    record.inline_indexes = values_at(entry_of(fields.take(4 * table_count), inline_index_table));
    if (const std::uint32_t tree = entry_of(fields.rest(), inline_tree_data);
        data_count > inline_tree_data && tree != UINT32_MAX && function_data_.value != 0) {
        record.inline_tree = function_data_ + tree;
    }
    return record;
}

std::optional<std::size_t> GoTable::record_at(ElfAddress address) const {
    const auto indexes = std::views::iota(std::uint32_t{0}, static_cast<std::uint32_t>(count_ + 1));
    const auto next = static_cast<std::size_t>(
        std::ranges::upper_bound(indexes, address, {},
                                 [this](std::size_t index) { return start_of(index); }) -
        indexes.begin());
    // C functions can have an entry too, but no frame sizes.
    return next != 0 && next <= count_ && !record(next - 1).function.frame_sizes.bytes.empty()
               ? std::optional(next - 1)
               : std::nullopt;
}

std::vector<GoFunction> GoTable::functions() const {
    std::vector<GoFunction> all;
    // Entries can share their bytes, so a hostile table could otherwise take far longer than its size.
    std::size_t budget = 4 * names_.size();
    for (std::size_t index = 0; index < count_; ++index) {
        GoFunction function = record(index).function;
        const GoPcValues::Extent extent = function.frame_sizes.extent();
        if (extent.encoded_size + function.name.size() > budget) {
            break;
        }
        budget -= extent.encoded_size + function.name.size();
        function.frame_sizes.bytes = function.frame_sizes.bytes.substr(0, extent.encoded_size);
        function.size = extent.code_size != 0 ? std::min(function.size, extent.code_size) : function.size;
        if (function.size != 0 && !function.name.empty() &&
            (all.empty() || all.back().start < function.start)) {
            all.push_back(function);
        }
    }
    return all;
}

std::optional<SourceLine> GoTable::line_in(const Record& function, std::uint64_t offset) const {
    const std::optional<std::uint32_t> file = function.files.at(offset);
    const std::optional<std::uint32_t> line = function.lines.at(offset);
    const std::string_view name =
        file ? string_in_table(file_names_, entry_of(unit_files_, std::uint64_t{function.first_file} + *file),
                               max_name_size)
             : "";
    return line && !name.empty() ? std::optional(SourceLine{std::string(name), *line}) : std::nullopt;
}

std::optional<SourceLine> GoTable::line_at(ElfAddress address) const {
    const std::optional<std::size_t> index = record_at(address);
    return index ? line_in(record(*index), address - start_of(*index)) : std::nullopt;
}

std::optional<SourceLine> GoTable::entry_line(ElfAddress address) const {
    const std::optional<std::size_t> index = record_at(address);
    if (!index) {
        return std::nullopt;
    }
    const Record function = record(*index);
    // A function without a prologue may begin with inlined code.
    const std::vector<InlinedCall> calls = inlines_at(function.function.start);
    std::optional<SourceLine> line = calls.empty() ? line_in(function, 0) : calls.back().call_site;
    if (line && function.start_line != 0) {
        line->line = function.start_line;
    }
    return line;
}

std::vector<InlinedCall> GoTable::inlines_at(ElfAddress address) const {
    constexpr std::size_t max_depth = 256;
    const std::optional<std::size_t> index = record_at(address);
    if (!index) {
        return {};
    }
    const Record function = record(*index);
    const std::uint64_t node_size = has_start_lines_ ? 16 : 20;
    std::vector<InlinedCall> calls;
    std::uint64_t offset = address - function.function.start;
    while (const std::optional<std::uint32_t> node = function.inline_indexes.at(offset)) {
        const std::string bytes =
            function.inline_tree ? file_->bytes_at(*function.inline_tree + *node * node_size, node_size) : "";
        const std::size_t name_field = has_start_lines_ ? 1 : 3;
        InlinedCall call{
            .name = std::string(string_in_table(names_, entry_of(bytes, name_field), max_name_size)),
            .declaration = {line_in(function, offset).value_or(SourceLine{}).file,
                            has_start_lines_ ? entry_of(bytes, 3) : 0}};
        offset = entry_of(bytes, name_field + 1);  // Of an instruction that has the call's line.
        const std::optional<SourceLine> call_site = line_in(function, offset);
        if (bytes.size() != node_size || call.name.empty() || !call_site || calls.size() == max_depth) {
            return {};
        }
        call.call_site = *call_site;
        calls.push_back(std::move(call));
    }
    return calls;
}

}  // namespace op
