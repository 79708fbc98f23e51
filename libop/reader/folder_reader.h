// What SessionReader needs of each folder that it reads, ours or OProfile's.
#pragma once

#include "libop/reader/recording_merger.h"
#include "libop/reader/session_reader.h"

namespace op {

/// The calls come in this order. Either of the last two ends them.
class FolderReader {
public:
    FolderReader() = default;
    FolderReader(const FolderReader&) = delete;
    FolderReader& operator=(const FolderReader&) = delete;
    virtual ~FolderReader() = default;

    /// Only if a span is asked for: adds when it was recorded, and what was pruned. Throws if it has no
    /// times.
    virtual void describe_times(std::vector<WallSpan>& covered, PrunedPart& pruned) const = 0;

    /// Adds all but the rows to the session. With `spans`, only the recordings that reach into them.
    /// False if there is none.
    virtual bool load(MergeIndex& shared, const std::vector<WallSpan>& spans) = 0;

    virtual void read_samples(const SessionReader::SampleVisitor& visit) = 0;
    virtual void copy(const SessionReader::RowFilter& keeps, const SessionReader::FileVisitor& visit,
                      bool with_command_lines) = 0;

    [[nodiscard]] virtual std::vector<std::string> required_folders() const { return {}; }
};

}  // namespace op
