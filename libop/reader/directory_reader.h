// What SessionReader needs of each directory that it reads, ours or OProfile's.
#pragma once

#include "libop/reader/recording_merger.h"
#include "libop/reader/session_reader.h"

namespace op {

/// Call describe_times() and load(), and then one of read_samples() and copy().
class DirectoryReader {
public:
    DirectoryReader() = default;
    DirectoryReader(const DirectoryReader&) = delete;
    DirectoryReader& operator=(const DirectoryReader&) = delete;
    virtual ~DirectoryReader() = default;

    /// Called only for a span: adds the times that it covers, and what was pruned. Throws if it has no times.
    virtual void describe_times(std::vector<WallSpan>& covered, PrunedPart& pruned) const = 0;

    /// Adds everything but the rows to the session. With `spans`, it adds only the recordings that overlap
    /// them. Returns false if it adds none, which can also be for their hosts.
    virtual bool load(MergeIndex& shared, const std::vector<WallSpan>& spans) = 0;

    virtual void read_samples(const SessionReader::SampleVisitor& visit) = 0;
    virtual void copy(const SessionReader::RowFilter& keeps, const SessionReader::FileVisitor& visit,
                      bool with_command_lines) = 0;
};

[[nodiscard]] OpenDirectory open_native_directory(const std::string& path);
[[nodiscard]] OpenDirectory open_oprofile_directory(const std::string& path);

/// Throws if a span of time is asked of a session that OProfile recorded, imported or not.
void require_times(std::string_view driver, const std::string& path);

/// Tells a session that has been loaded what its parts from OProfile lack, imported or not.
void add_oprofile_limits(Session& session, const ImageSearch* search);

}  // namespace op
