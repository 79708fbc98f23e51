// Reads sessions, ours or OProfile's, finished or still being written, damaged or whole.
#pragma once

#include "libop/base/error.h"
#include "libop/format/sample_block.h"
#include "libop/session/session.h"

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace op {

/// For an image's path: the other paths that had the same content.
using OtherPaths = std::map<std::string, std::set<std::string>>;

/// Whether it holds a session, in any format that can be read.
[[nodiscard]] bool holds_session(const std::string& path);

class DirectoryReader;

/// Starts one reading of an open directory into a Session.
using OpenDirectory = std::function<std::unique_ptr<DirectoryReader>(Session&)>;

/// One or more sessions as they were when they were opened. While it or a copy lives, a daemon delays
/// removing the files that a compaction has replaced.
using SessionSnapshot = std::vector<OpenDirectory>;

/// Each directory is a `SESSION-DIR/samples/NAME`. Throws for one that is no session, cannot be read, or
/// needs a newer release.
[[nodiscard]] SessionSnapshot open_snapshot(const std::vector<std::string>& directories);

/// Gets the times that the sessions cover, in order, and returns the spans to read: at least one.
using SpanChooser = std::function<std::vector<WallSpan>(const std::vector<WallSpan>& covered)>;

using RecordingChooser = std::function<bool(const Recording&)>;

struct ReadOptions {
    std::shared_ptr<const ImageSearch> image_search;
    bool joins_copies = false;         ///< Copies of a file are one image, under the first of their paths.
    SpanChooser choose_spans;          ///< Null to read all.
    RecordingChooser keeps_recording;  ///< Likewise.
    bool with_stacks = true;           ///< If not, the Session has no stack frames, and rows refer to none.
    /// Stacks keep an interpreter's own frames, and samples stay where they fell. It needs `with_stacks`.
    bool with_hidden_frames = false;
};

/// One pass over a snapshot, whose sessions it sums.
class SessionReader {
public:
    /// Reads everything but the sample rows. Throws if nothing was recorded in that span, or on those
    /// hosts. Moving in the last copy of the snapshot saves memory.
    SessionReader(SessionSnapshot snapshot, const ReadOptions& options);
    explicit SessionReader(const std::vector<std::string>& directories)
        : SessionReader(open_snapshot(directories), {}) {}
    ~SessionReader();

    SessionReader(const SessionReader&) = delete;
    SessionReader& operator=(const SessionReader&) = delete;

    [[nodiscard]] Session& session() { return session_; }
    [[nodiscard]] const OtherPaths& other_paths() const { return other_paths_; }

    /// Streams the snapshot's rows. Their ids and event index are the Session's, and `recording` indexes its
    /// recordings. Damage adds to its warnings. Call it once; only afterwards are the session's `span` and
    /// its tasks' `lived_in_span` known. `visit_others` gets the rows that are not samples.
    using SampleVisitor = std::function<void(const SampleBlock& block, std::uint32_t recording)>;
    void read_samples(const SampleVisitor& visit, const SampleVisitor& visit_others = {});

    /// An alternative to read_samples(): produces the files of a copy of one directory, with only the rows
    /// that `keeps` accepts. `keeps` sees every row and arc, with the Session's ids. If it drops any samples,
    /// only processes with remaining samples can keep their command lines. A name that ends with a slash is
    /// a directory that the copy needs even if it is empty.
    using RowFilter =
        std::function<bool(const SampleBlock& block, const SampleRow& row, std::uint32_t recording)>;
    using FileVisitor = std::function<void(const std::string& name, std::string_view content)>;
    void copy_directory(std::size_t index, const RowFilter& keeps, const FileVisitor& visit,
                        bool with_command_lines = false);

    /// False for a directory that has nothing in the span, and so cannot be copied.
    [[nodiscard]] bool has_part_in(std::size_t index) const { return directories_.at(index) != nullptr; }
    /// After the last copy_directory(): throws if the span turned out to have nothing.
    void check_span_is_used() const;

private:
    [[nodiscard]] Error empty_span() const;

    Session session_;
    OtherPaths other_paths_;
    std::vector<std::unique_ptr<DirectoryReader>> directories_;

    // If a span was asked for.
    std::vector<WallSpan> spans_;
    std::vector<WallSpan> covered_;
    PrunedPart pruned_;
};

}  // namespace op
