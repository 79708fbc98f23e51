// Reads parts of a session's sample files, checking and decompressing their blocks on several threads.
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

/// Passes each range's blocks to `visit`, in order and on the calling thread, and then calls `finish`. A
/// range stops early at anything unusual: damage, a huge block, or one that `visit` rejects. Then `reached`
/// is not the range's end, and SessionFiles::read() can go on from there.
void read_ranges(const SessionFiles& files, std::span<const FileRange> ranges, Progress& progress,
                 const std::function<bool(const FileLength& file, const Block& block)>& visit,
                 const std::function<void(const FileRange& range, std::uint64_t reached)>& finish);

}  // namespace op
