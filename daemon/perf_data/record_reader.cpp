#include "daemon/perf_data/record_reader.h"

#include "daemon/records/record_cursor.h"
#include "libop/base/error.h"
#include "libop/base/quantity.h"

#include <fmt/format.h>
#include <unistd.h>
#include <zstd.h>

namespace op {
namespace {

/// Twice the largest record.
constexpr std::size_t record_buffer_size = std::size_t{128} << 10U;

// Stack copies of 64 kB that never change shrink about 2,000 times, and a record with a time to a few bytes.
constexpr std::uint64_t max_expansion = 4096;
constexpr std::uint64_t max_records_per_byte = 4;

Error expands_too_far(const PerfPart& part) {
    return Error(fmt::format("{} expands to over {} times its size, or over {} records a byte", part.name,
                             max_expansion, max_records_per_byte),
                 "It is probably damaged. If not, record it without -z.");
}

}  // namespace

void PerfRecordReader::FreeContext::operator()(ZSTD_DCtx_s* context) const {
    ZSTD_freeDCtx(context);
}

std::span<char> PerfRecordReader::Buffer::make_room() {
    bytes.resize(record_buffer_size);
    if (!unread.empty()) {
        std::memmove(bytes.data(), unread.data(), unread.size());
    }
    add(0);
    return std::span(bytes).subspan(unread.size());
}

PerfRecordReader::PerfRecordReader(const PerfPart& part)
    : part_(&part),
      read_to_(part.start),
      bytes_left_(64 * mebibyte + max_expansion * (part.end - part.start)),
      records_left_(65536 + max_records_per_byte * (part.end - part.start)) {}

std::optional<PerfRecord> PerfRecordReader::take_from(Buffer& buffer) {
    RecordCursor fields(buffer.unread);
    const auto header = fields.take<perf_event_header>();
    if (fields.overran() || header.size > buffer.unread.size()) {
        return std::nullopt;
    }
    if (header.size < sizeof header || header.type == 0 || header.type > UINT8_MAX) {
        stop_ = {false, offset()};
        return std::nullopt;
    }
    if (records_left_-- == 0) {
        throw expands_too_far(*part_);
    }
    buffer.unread.remove_prefix(header.size);
    return PerfRecord{header.type, header.misc, fields.take_bytes(header.size - sizeof header)};
}

bool PerfRecordReader::read_more() {
    const std::span<char> room = stored_.make_room();
    const ssize_t count = pread(part_->file.get(), room.data(), std::min(room.size(), part_->end - read_to_),
                                static_cast<off_t>(read_to_));
    if (count < 0) {
        throw os_error("cannot read " + part_->name);
    }
    stored_.add(static_cast<std::size_t>(count));
    read_to_ += static_cast<std::uint64_t>(count);
    return count != 0;
}

/// Two kinds of record are followed by data that their headers leave out.
void PerfRecordReader::skip_payload(const PerfRecord& record) {
    std::uint64_t size = 0;
    if (record.type == perf_record::aux_trace) {
        size = RecordCursor(record.body).take<std::uint64_t>();
    } else if (record.type == perf_record::tracing_data) {
        size = RecordCursor(record.body).take<std::uint32_t>();
    }
    if (size > part_->end - offset()) {
        stop_ = {true, offset()};
    } else if (size > stored_.unread.size()) {
        read_to_ = offset() + size;
        stored_.unread = {};
    } else {
        stored_.unread.remove_prefix(size);
    }
}

std::optional<PerfRecord> PerfRecordReader::next_stored() {
    do {
        if (const std::optional<PerfRecord> record = take_from(stored_)) {
            skip_payload(*record);
            return record;
        }
    } while (!stop_ && read_more());
    if (!stop_ && (offset() != part_->end || !expanded_.unread.empty())) {
        stop_ = {true, offset()};
    }
    return std::nullopt;
}

/// The compressed records are pieces of one zstd stream, and what they hold may straddle two of them.
void PerfRecordReader::start_expanding(const PerfRecord& record) {
    RecordCursor fields(record.body);
    compressed_ = record.type == perf_record::compressed ? record.body
                                                         : fields.take_bytes(fields.take<std::uint64_t>());
    if (!context_) {
        context_.reset(ZSTD_createDCtx());  // By default it refuses a window of over 128 MiB.
    }
    if (!context_) {
        throw std::bad_alloc();
    }
    is_expanding_ = true;
}

void PerfRecordReader::expand() {
    const std::span<char> room = expanded_.make_room();
    ZSTD_inBuffer input{compressed_.data(), compressed_.size(), 0};
    ZSTD_outBuffer output{room.data(), room.size(), 0};
    if (ZSTD_isError(ZSTD_decompressStream(context_.get(), &output, &input)) != 0) {
        stop_ = {false, offset()};
        return;
    }
    if (output.pos > bytes_left_) {
        throw expands_too_far(*part_);
    }
    bytes_left_ -= output.pos;
    compressed_.remove_prefix(input.pos);
    expanded_.add(output.pos);
    is_expanding_ = !compressed_.empty() || output.pos == output.size;
}

std::optional<PerfRecord> PerfRecordReader::next() {
    while (!stop_) {
        if (const std::optional<PerfRecord> record = take_from(expanded_); record || stop_) {
            return record;
        }
        if (is_expanding_) {
            expand();
            continue;
        }
        const std::optional<PerfRecord> record = next_stored();
        if (!record ||
            (record->type != perf_record::compressed && record->type != perf_record::compressed_aligned)) {
            return record;
        }
        start_expanding(*record);
    }
    return std::nullopt;
}

}  // namespace op
