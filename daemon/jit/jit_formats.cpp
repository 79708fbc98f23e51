#include "daemon/jit/jit_formats.h"

#include "daemon/jit/jitdump_lines.h"
#include "daemon/records/record_cursor.h"
#include "libop/base/encoding.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <algorithm>
#include <utility>

namespace op {
namespace {

constexpr std::uint32_t jitdump_magic = 0x4a695444;
constexpr std::uint64_t flag_other_clock = 1;
constexpr std::uint32_t code_load = 0;
constexpr std::uint32_t code_move = 1;
constexpr std::uint32_t debug_info = 2;
constexpr std::uint32_t unwinding_info = 4;
constexpr std::size_t max_extra_record_size = std::size_t{256} << 10U;

struct FileHeader {
    std::uint32_t magic, version, size, machine, padding, pid;
    std::uint64_t time, flags;
};

struct RecordHeader {
    std::uint32_t type, size;
    std::uint64_t time;
};

bool is_plausible(const GeneratedFunction& function) {
    constexpr std::uint64_t max_size = std::uint64_t{1} << 32U;
    return function.size != 0 && function.size <= max_size && function.start + function.size > function.start;
}

ReportedFunction decode(std::uint32_t type, RecordCursor fields) {
    ReportedFunction function;
    fields.take<std::uint64_t>();  // The pid and the tid.
    fields.take<std::uint64_t>();  // An address that is the same as the code's in every runtime.
    if (type == code_move) {
        function.moved_from = fields.take<RuntimeAddress>();
    }
    function.start = fields.take<RuntimeAddress>();
    function.size = fields.take<std::uint64_t>();
    fields.take<std::uint64_t>();  // The code's serial number.
    function.name = type == code_load ? fields.text().substr(0, max_jit_name_size) : "";
    return function;
}

std::string decode_eh_frame(RecordCursor fields) {
    const auto size = fields.take<std::uint64_t>();
    const auto index_size = fields.take<std::uint64_t>();  // Of .eh_frame_hdr, which comes last.
    fields.take<std::uint64_t>();
    const std::string_view table = fields.take_bytes(size - index_size);
    return fields.overran() ? "" : std::string(table);
}

}  // namespace

std::size_t ReportedFunction::bytes_held() const {
    std::size_t bytes = name.size() + eh_frame.size();
    if (lines) {
        bytes += lines->offsets.size() * 3 * sizeof(std::uint64_t);
        for (const std::string& file : lines->files) {
            bytes += sizeof(std::string) + file.size();
        }
    }
    return bytes;
}

std::vector<ReportedFunction> take_perf_map_lines(std::string_view& text) {
    std::vector<ReportedFunction> functions;
    for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;
         text.remove_prefix(end + 1)) {
        const std::string decoded = decode_text(text.substr(0, end)).value_or("");
        std::string_view line = decoded;
        const std::optional<std::uint64_t> start = parse_number(take_word(line), 16);
        ReportedFunction function{
            {.start = {start.value_or(0)}, .size = parse_number(take_word(line), 16).value_or(0)}};
        function.name = trim(line).substr(0, max_jit_name_size);
        if (start && is_plausible(function) && !function.name.empty()) {
            functions.push_back(std::move(function));
        }
    }
    return functions;
}

bool JitdumpReader::read_header(int fd) {
    const std::string bytes = read_at(fd, 0, sizeof(FileHeader));
    if (bytes.size() == sizeof(FileHeader)) {
        const auto header = RecordCursor(bytes).take<FileHeader>();
        is_damaged_ = header.magic != jitdump_magic || header.size < sizeof header;
        has_other_clock_ = (header.flags & flag_other_clock) != 0;
        is_v8_ = header.padding == 0xdeadbeef;
        position_ = header.size;
    }
    return position_ != 0;
}

void JitdumpReader::add_earlier_records(ReportedFunction& function) {
    if (function.moved_from.value == 0) {
        function.lines = decode_jitdump_lines(std::exchange(lines_record_, {}), function, is_v8_);
        function.eh_frame = decode_eh_frame(RecordCursor(std::exchange(unwinding_record_, {})));
    }
}

std::vector<ReportedFunction> JitdumpReader::read(int fd, std::uint64_t file_size, std::size_t most) {
    std::vector<ReportedFunction> functions;
    has_more_ = is_torn_ = false;
    if (position_ == 0 && !read_header(fd)) {
        is_torn_ = true;
        return functions;
    }
    // Only the front of a function's record is read: the rest is the code itself.
    constexpr std::size_t front_size = 64 + max_jit_name_size;
    constexpr std::size_t max_bytes_held = std::size_t{8} << 20U;
    std::size_t bytes_held = 0;
    for (std::size_t count = 0; !is_damaged_ && position_ + sizeof(RecordHeader) <= file_size; ++count) {
        has_more_ = count == most || bytes_held > max_bytes_held;
        const std::string front = read_at(fd, position_, front_size);
        const auto header = RecordCursor(front).take<RecordHeader>();
        // A runtime that writes through a mapping leaves zeros after its last record.
        is_damaged_ = header.size != 0 && header.size < sizeof header;
        is_torn_ = header.size > file_size - position_;
        if (has_more_ || header.size < sizeof header || is_torn_) {
            break;
        }
        const std::uint64_t body = std::exchange(position_, position_ + header.size) + sizeof header;
        const std::size_t body_size = header.size - sizeof header;
        if (header.type == debug_info || header.type == unwinding_info) {
            (header.type == debug_info ? lines_record_ : unwinding_record_) =
                read_at(fd, body, std::min(body_size, max_extra_record_size));
        } else if (header.type == code_load || header.type == code_move) {
            ReportedFunction function =
                decode(header.type, RecordCursor(std::string_view(front).substr(sizeof header, body_size)));
            function.earliest = function.latest = has_other_clock_ ? 0 : header.time;
            add_earlier_records(function);
            bytes_held += function.bytes_held();
            if (is_plausible(function)) {
                functions.push_back(std::move(function));
            }
        }
    }
    return functions;
}

}  // namespace op
