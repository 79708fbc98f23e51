#include "daemon/runtimes/python/python_code.h"

#include "daemon/records/record_cursor.h"
#include "libop/base/encoding.h"
#include "libop/elf/byte_cursor.h"
#include "module/opkin_python.h"

namespace op {
namespace {

/// A signed number of the location table, in 6-bit pieces.
std::uint32_t take_line_change(ByteCursor& table) {
    std::uint32_t value = 0;
    std::uint8_t piece = 0x40;
    for (unsigned shift = 0; (piece & 0x40U) != 0 && shift < 32; shift += 6) {
        piece = table.byte();
        value |= (piece & 0x3fU) << shift;
    }
    return (value & 1U) != 0 ? 0 - (value >> 1U) : value >> 1U;
}

/// Only the first byte of an entry has its top bit set.
void skip_columns(ByteCursor& rest) {
    while (!rest.empty() && static_cast<std::uint8_t>(rest.rest().front()) < 0x80) {
        rest.byte();
    }
}

std::string decode_string(const opkin_python_string& string, std::string_view room) {
    std::u32string characters;
    if (string.width == 1 || string.width == 2 || string.width == 4) {
        for (ByteCursor bytes(room.substr(0, string.size)); !bytes.empty();) {
            characters += static_cast<char32_t>(bytes.number(string.width));
        }
    }
    return encode_utf8(characters) + (string.size > room.size() ? "..." : "");
}

bool is_python_library(std::string_view file) {
    return file.starts_with("<frozen ") || file.find("/lib/python3") != std::string_view::npos ||
           file.find("/lib64/python3") != std::string_view::npos;
}

}  // namespace

std::vector<PythonLine> decode_python_lines(std::string_view table, std::uint32_t first_line, bool is_3_10) {
    constexpr unsigned first_one_line_form = 10;
    constexpr unsigned first_long_form = 13;
    constexpr unsigned no_location = 15;
    std::vector<PythonLine> lines;
    std::uint32_t end = 0;
    std::uint32_t line = first_line;
    for (ByteCursor rest(table); !rest.empty();) {
        const std::uint8_t head = rest.byte();
        bool has_line = true;
        if (is_3_10) {
            const auto change = static_cast<std::int8_t>(rest.byte());
            end += head / 2U;
            has_line = change != INT8_MIN;
            line += has_line ? static_cast<std::uint32_t>(change) : 0;
        } else {
            const unsigned form = head >> 3U & 15U;
            end += (head & 7U) + 1;
            has_line = form != no_location;
            if (has_line && form >= first_one_line_form) {
                line += form >= first_long_form ? take_line_change(rest) : form - first_one_line_form;
            }
            skip_columns(rest);
        }
        if (rest.failed()) {
            break;
        }
        if (lines.empty() || lines.back().line != (has_line ? line : 0)) {
            lines.push_back({0, has_line ? line : 0});
        }
        lines.back().end = end;
    }
    return lines;
}

PythonCode::PythonCode(std::string_view record) {
    RecordCursor fields(record);
    fields.take<opkin_header>();
    id_ = fields.take<std::uint64_t>();
    function_.owner = fields.take<std::uint32_t>();
    fields.take<std::uint32_t>();
    function_.first_line = fields.take<std::uint32_t>();
    const auto lines_size = fields.take<std::uint32_t>();
    const auto name = fields.take<opkin_python_string>();
    const auto file = fields.take<opkin_python_string>();
    function_.name = decode_string(name, fields.take_bytes(sizeof(opkin_python_code::name)));
    function_.file = decode_string(file, fields.take_bytes(sizeof(opkin_python_code::file)));
    if (function_.file.empty() && file.width != 0) {
        function_.file = "<no file>";
    }
    function_.is_package = function_.file.find("-packages/") != std::string::npos;
    function_.is_library = !function_.is_package && is_python_library(function_.file);
    line_table_ = fields.take_bytes(lines_size);
}

std::uint32_t PythonCode::line_of(std::int32_t instruction, bool is_3_10) {
    if (!line_table_.empty()) {
        lines_ = decode_python_lines(std::exchange(line_table_, {}), function_.first_line, is_3_10);
    }
    if (instruction < 0) {
        return instruction == -1 ? function_.first_line : 0;
    }
    const auto found =
        std::ranges::upper_bound(lines_, static_cast<std::uint32_t>(instruction), {}, &PythonLine::end);
    return found != lines_.end() ? found->line : 0;
}

std::size_t PythonCode::bytes_held() const {
    return sizeof(*this) + function_.name.size() + function_.file.size() + 2 * line_table_.size();
}

void PythonCodeCache::add(std::string_view record) {
    auto code = std::make_unique<PythonCode>(record);
    if (!code->function().name.empty() && !code->function().file.empty()) {
        newer_bytes_ += code->bytes_held();
        const std::uint64_t id = code->id();
        newer_[id] = std::move(code);
    }
}

PythonCode* PythonCodeCache::find(std::uint64_t id) {
    for (const auto* half : {&newer_, &older_}) {
        if (const auto found = half->find(id); found != half->end()) {
            return found->second.get();
        }
    }
    return nullptr;
}

bool PythonCodeCache::make_room() {
    constexpr std::size_t max_bytes = std::size_t{8} << 20U;
    if (newer_bytes_ < max_bytes) {
        return false;
    }
    older_ = std::exchange(newer_, {});
    newer_bytes_ = 0;
    return true;
}

}  // namespace op
