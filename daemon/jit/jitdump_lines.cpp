#include "daemon/jit/jitdump_lines.h"

#include "daemon/records/record_cursor.h"

#include <utility>

namespace op {
namespace {

/// V8 names a function `KIND:NAME PATH:LINE:COLUMN`.
std::string_view script_in_name(std::string_view name) {
    name = name.substr(0, name.rfind(':', name.rfind(':') - 1));
    return name.substr(std::min(name.find(" /"), name.rfind(' ')) + 1);
}

class RowPaths {
public:
    /// `v8_script` is the function's own, or empty for another runtime.
    explicit RowPaths(std::string_view v8_script) : v8_script_(v8_script) {}

    /// Empty if the rest of the record cannot be read.
    std::optional<std::string_view> take(RecordCursor& fields) {
        std::string_view path = fields.text();
        const bool is_first = std::exchange(is_first_, false);
        // In place of a path, node 20 may write as many bytes of some object, which starts with a pointer.
        if (!v8_script_.empty() && path.size() < sizeof(void*) && path != v8_script_) {
            const std::string_view bytes = fields.take_bytes(v8_script_.size() + 1);
            own_garbage_ = is_first ? bytes : own_garbage_;
            return bytes == own_garbage_ && bytes.ends_with('\0') ? std::optional(v8_script_) : std::nullopt;
        }
        fields.take_bytes(path.size() + 1);
        if (constexpr std::string_view scheme = "file://"; path.starts_with(scheme)) {
            path.remove_prefix(scheme.size());
        }
        last_ = path == "\xff" ? last_ : path;  // That stands for the one before.
        return last_;
    }

private:
    std::string_view v8_script_;
    std::string_view own_garbage_;
    std::string_view last_;
    bool is_first_ = true;
};

}  // namespace

std::optional<GeneratedLines> decode_jitdump_lines(std::string_view record, const GeneratedFunction& function,
                                                   bool is_v8) {
    constexpr std::size_t max_rows = 1024;
    constexpr std::size_t max_path_bytes = 3072;
    RecordCursor fields(record);
    if (fields.take<RuntimeAddress>() != function.start) {
        return std::nullopt;
    }
    auto count = fields.take<std::uint64_t>();
    // V8 and LLVM count in the ELF header that perf will put before the code.
    const RuntimeAddress past_header = function.start + 64;
    const RuntimeAddress origin =
        is_v8 || RecordCursor(fields).take<RuntimeAddress>() == past_header ? past_header : function.start;
    RowPaths paths(is_v8 ? script_in_name(function.name) : "");
    GeneratedLines table;
    std::size_t path_bytes = 0;
    for (; count != 0 && !fields.overran(); --count) {
        const std::uint64_t offset = fields.take<RuntimeAddress>() - origin;
        const auto line = fields.take<std::uint32_t>();
        fields.take<std::uint32_t>();  // The column.
        const std::optional<std::string_view> path = paths.take(fields);
        if (offset >= function.size || (!table.offsets.empty() && offset < table.offsets.back())) {
            break;
        }
        const auto file = static_cast<std::uint64_t>(std::ranges::find(table.files, path.value_or("")) -
                                                     table.files.begin());
        if (path && !table.lines.empty() && table.lines.back() == line && table.file_indexes.back() == file) {
            continue;
        }
        path_bytes += file == table.files.size() ? path.value_or("").size() + 1 : 0;
        const bool is_last =
            !path || fields.overran() || table.lines.size() == max_rows || path_bytes > max_path_bytes;
        table.offsets.push_back(offset);
        table.lines.push_back(is_last ? 0 : line);
        table.file_indexes.push_back(file);
        if (is_last) {
            break;
        }
        if (file == table.files.size()) {
            table.files.emplace_back(path.value_or(""));
        }
    }
    return table.files.empty() ? std::nullopt : std::optional(std::move(table));
}

}  // namespace op
