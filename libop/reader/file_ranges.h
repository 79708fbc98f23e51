// Finds the parts of a session's sample files that hold a span of time, and reads parts on several threads.
#pragma once

#include "libop/base/progress.h"
#include "libop/reader/session_files.h"

#include <span>

namespace op {

/// Starts and ends between blocks.
struct FileRange {
    const FileLength* file = nullptr;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
};

/// One for each sample file.
[[nodiscard]] std::vector<FileRange> whole_files(const SessionFiles& files);

/// The order in which a recorder writes the blocks of a sample file.
struct BlockTime {
    std::uint64_t recording = 0;
    Nanoseconds window_start = 0;

    friend auto operator<=>(const BlockTime&, const BlockTime&) = default;
};

struct BlockTimes {
    BlockTime from;
    BlockTime to;  ///< Not included.
};

/// Finds the blocks of `wanted`, which is in order, and a few around them, by binary search in each file. The
/// format does not promise that blocks are in order, so check what is read against the windows' totals.
[[nodiscard]] std::vector<FileRange> find_ranges(const SessionFiles& files,
                                                 std::span<const BlockTimes> wanted);

/// `ranges` are in order of file and offset.
[[nodiscard]] bool is_within(std::span<const FileRange> ranges, const FileLength& file, std::uint64_t offset);

/// Passes each range's blocks to `visit`, in order and on the calling thread, and then calls `finish`. A
/// range stops early at anything unusual: damage, a huge block, or one that `visit` rejects. Then `reached`
/// is not the range's end, and SessionFiles::read() can go on from there.
void read_ranges(const SessionFiles& files, std::span<const FileRange> ranges, Progress& progress,
                 const std::function<bool(const FileLength& file, const Block& block)>& visit,
                 const std::function<void(const FileRange& range, std::uint64_t reached)>& finish);

}  // namespace op
