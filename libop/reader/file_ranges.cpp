#include "libop/reader/file_ranges.h"

#include "libop/base/parallel.h"
#include "libop/format/sample_block.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace op {
namespace {

constexpr std::uint64_t chunk_size = std::uint64_t{128} << 10U;
constexpr std::size_t max_chunk_memory = std::size_t{2} << 20U;

/// One job's share of a range: the blocks that start between two arbitrary offsets.
struct Chunk {
    const FileRange* range = nullptr;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
};

struct ChunkBlocks {
    std::vector<Block> blocks;  ///< Of each `payload`, only the size is valid.
    std::string payloads;
};

std::vector<Chunk> split_into_chunks(std::span<const FileRange> ranges) {
    std::vector<Chunk> chunks;
    for (const FileRange& range : ranges) {
        std::uint64_t begin = range.begin;
        for (; begin + chunk_size < range.end; begin += chunk_size) {
            chunks.push_back({&range, begin, begin + chunk_size});
        }
        chunks.push_back({&range, begin, range.end});
    }
    return chunks;
}

ChunkBlocks read_chunk(const SessionFiles& files, const Chunk& chunk) {
    ChunkBlocks read;
    files.read_intact(*chunk.range->file, chunk.begin, chunk.end, [&](const Block& block) {
        if (read.payloads.size() + block.payload.size() > max_chunk_memory) {
            return false;
        }
        read.blocks.push_back(block);
        read.payloads += block.payload;
        return true;
    });
    return read;
}

/// Narrows `range` to a few kilobytes around its first block of `time` or later.
FileRange bisect(const SessionFiles& files, FileRange range, const BlockTime& time) {
    constexpr std::uint64_t close_enough = 2048;
    // No block starts between `limit` and the end of the range.
    for (std::uint64_t limit = range.end; range.begin + close_enough < limit;) {
        const std::uint64_t middle = std::midpoint(range.begin, limit);
        bool is_earlier = false;
        files.read_intact(*range.file, middle, limit, [&](const Block& block) {
            is_earlier = BlockTime{block.recording, window_start_of(block.payload)} < time;
            if (is_earlier) {
                range.begin = block.offset + block.stored_size;
            } else {
                range.end = block.offset;
            }
            return false;
        });
        limit = is_earlier ? limit : middle;
    }
    return range;
}

}  // namespace

std::vector<FileRange> find_ranges(const SessionFiles& files, std::span<const BlockTimes> wanted) {
    const std::vector<FileRange> whole = whole_files(files);
    std::vector<FileRange> ranges;
    run_in_order(whole.size(), [&](std::size_t index) -> LastStep {
        std::vector<FileRange> found;
        FileRange rest = whole[index];
        for (const auto& [from, to] : wanted) {
            rest.begin = bisect(files, rest, from).begin;
            if (const std::uint64_t end = bisect(files, rest, to).end; rest.begin < end) {
                found.push_back({rest.file, std::exchange(rest.begin, end), end});
            }
        }
        return [&ranges, found] { ranges.insert(ranges.end(), found.begin(), found.end()); };
    });
    return ranges;
}

bool is_within(std::span<const FileRange> ranges, const FileLength& file, std::uint64_t offset) {
    const auto next =
        std::ranges::upper_bound(ranges, std::pair(&file, offset), {},
                                 [](const FileRange& range) { return std::pair(range.file, range.end); });
    return next != ranges.end() && next->file == &file && next->begin <= offset;
}

std::vector<FileRange> whole_files(const SessionFiles& files) {
    std::vector<FileRange> ranges;
    for (const FileLength& file : files.samples()) {
        ranges.push_back({&file, file_header_size, std::max<std::uint64_t>(file.length, file_header_size)});
    }
    return ranges;
}

void read_ranges(const SessionFiles& files, std::span<const FileRange> ranges, Progress& progress,
                 const std::function<bool(const FileLength&, const Block&)>& visit,
                 const std::function<void(const FileRange&, std::uint64_t)>& finish) {
    const std::vector<Chunk> chunks = split_into_chunks(ranges);
    std::uint64_t reached = 0;
    const auto deliver = [&](const Chunk& chunk, const ChunkBlocks& read) {
        const FileRange& range = *chunk.range;
        const std::string path = files.directory().path_of(range.file->name);
        reached = chunk.begin == range.begin ? range.begin : reached;
        std::string_view payloads = read.payloads;
        for (Block block : read.blocks) {
            if (block.offset != reached) {  // Something before it could not be read.
                break;
            }
            block.payload = payloads.substr(0, block.payload.size());
            payloads.remove_prefix(block.payload.size());
            files.charge(block, path);
            reached += visit(*range.file, block) ? block.stored_size : 0;
        }
        progress.advance(chunk.end - chunk.begin);
        if (chunk.end == range.end) {
            finish(range, reached);
        }
    };
    run_in_order(chunks.size(), [&](std::size_t index) -> LastStep {
        return [&, index, read = read_chunk(files, chunks[index])] { deliver(chunks[index], read); };
    });
}

}  // namespace op
