// Gives the records of one part of a perf.data file in turn, and expands those that `perf record -z` packed.
#pragma once

#include "daemon/perf_data/perf_file.h"

#include <memory>
#include <span>

struct ZSTD_DCtx_s;

namespace op {

class PerfRecordReader {
public:
    /// Why the records ended early. Nothing marks the start of a record, so none can be found after damage.
    struct Stop {
        bool is_cut = false;  ///< If not, it is damaged.
        std::uint64_t offset = 0;
    };

    explicit PerfRecordReader(const PerfPart& part);

    /// Empty at the end. The record is valid until the next call. Throws if the part expands past the limits.
    [[nodiscard]] std::optional<PerfRecord> next();

    [[nodiscard]] const std::optional<Stop>& stop() const { return stop_; }
    /// How far into the file it has come.
    [[nodiscard]] std::uint64_t offset() const { return read_to_ - stored_.unread.size(); }

private:
    struct Buffer {
        std::vector<char> bytes;
        std::string_view unread;

        /// Moves what is unread to the front, and returns the room after it.
        std::span<char> make_room();
        void add(std::size_t size) { unread = {bytes.data(), unread.size() + size}; }
    };

    struct FreeContext {
        void operator()(ZSTD_DCtx_s* context) const;
    };

    /// Empty unless the buffer has a whole record.
    std::optional<PerfRecord> take_from(Buffer& buffer);
    std::optional<PerfRecord> next_stored();
    bool read_more();
    void skip_payload(const PerfRecord& record);
    void start_expanding(const PerfRecord& record);
    void expand();

    const PerfPart* part_;
    std::uint64_t read_to_;
    Buffer stored_;
    Buffer expanded_;
    std::unique_ptr<ZSTD_DCtx_s, FreeContext> context_;
    std::string_view compressed_;  ///< Within `stored_`.
    bool is_expanding_ = false;
    std::uint64_t bytes_left_;
    std::uint64_t records_left_;
    std::optional<Stop> stop_;
};

}  // namespace op
