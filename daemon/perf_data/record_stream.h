// The decoded records of one part, a chunk at a time. Each reading of a part cuts it into the same chunks.
#pragma once

#include "daemon/perf_data/record_decoder.h"
#include "daemon/perf_data/record_reader.h"

namespace op {

class RecordStream {
public:
    RecordStream(const PerfPart& part, const RecordedEvents& events) : reader_(part), decoder_(events) {}

    /// Calls `visit(record, decoded)` for each. False if that was the last chunk.
    template <class Visit>
    bool read_chunk(Visit&& visit) {
        constexpr std::size_t chunk_size = std::size_t{256} << 10U;
        for (std::size_t size = 0; size < chunk_size;) {
            const std::optional<PerfRecord> record = reader_.next();
            if (!record) {
                return false;
            }
            size += sizeof(perf_event_header) + record->body.size();
            visit(*record, decoder_.decode(*record));
        }
        return true;
    }

    [[nodiscard]] const PerfRecordReader& reader() const { return reader_; }

private:
    PerfRecordReader reader_;
    RecordDecoder decoder_;
};

}  // namespace op
