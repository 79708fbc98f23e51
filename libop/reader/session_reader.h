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

/// By the path that an image goes by: the others that its content had.
using OtherPaths = std::map<std::string, std::set<std::string>>;

/// Whether it holds a session, in any format that can be read.
[[nodiscard]] bool is_session_folder(const std::string& path);

class FolderReader;

/// Starts one reading of an open folder into a Session.
using OpenFolder = std::function<std::unique_ptr<FolderReader>(Session&)>;

/// One or more sessions as they were when they were opened. It can be read many times.
class SessionSnapshot {
public:
    /// Each folder is a `SESSION-DIR/samples/NAME`. Throws for one that is no session, cannot be read, or
    /// needs a newer release.
    explicit SessionSnapshot(const std::vector<std::string>& folders);

    [[nodiscard]] const std::vector<OpenFolder>& folders() const { return folders_; }

private:
    std::vector<OpenFolder> folders_;
};

struct ReadOptions {
    std::shared_ptr<const ImageSearch> image_search;
    bool joins_copies =
        false;  ///< Files with the same content are one image, under the first of their paths.
    /// Gets the times that the sessions cover, in order, and returns the spans to read: at least one.
    std::function<std::vector<WallSpan>(const std::vector<WallSpan>& covered)> choose_spans;
    bool with_stacks = true;  ///< If not, the Session has no stack frames, and rows refer to none.
};

/// One pass over a snapshot, whose sessions it sums.
class SessionReader {
public:
    using SpanChooser = decltype(ReadOptions::choose_spans);

    /// Reads everything but the sample rows. Throws for a span in which nothing was recorded.
    SessionReader(const SessionSnapshot& snapshot, const ReadOptions& options);
    explicit SessionReader(const std::vector<std::string>& folders)
        : SessionReader(SessionSnapshot(folders), {}) {}
    ~SessionReader();

    SessionReader(const SessionReader&) = delete;
    SessionReader& operator=(const SessionReader&) = delete;

    [[nodiscard]] Session& session() { return session_; }
    [[nodiscard]] const OtherPaths& other_paths() const { return other_paths_; }

    /// Streams the rows that were there when the reader was made. Their ids and event index are the
    /// Session's, and `recording` indexes its recordings. Damage met on the way adds to its warnings.
    /// Call it once. Only then are the session's `span` and its tasks' `lived_in_span` known.
    using SampleVisitor = std::function<void(const SampleBlock& block, std::uint32_t recording)>;
    void read_samples(const SampleVisitor& visit, const SampleVisitor& visit_arcs = {});

    /// In place of read_samples(): gives the files of a copy of one folder, which has only the rows that
    /// `keeps` chooses. That sees every row, arcs too, with the Session's ids. If it leaves samples out,
    /// at most the processes of the chosen ones keep their command lines.
    using RowFilter =
        std::function<bool(const SampleBlock& block, const SampleRow& row, std::uint32_t recording)>;
    using FileVisitor = std::function<void(const std::string& name, std::string_view content)>;
    void copy_folder(std::size_t index, const RowFilter& keeps, const FileVisitor& visit,
                     bool with_command_lines = false);

    /// The subfolders that its copy must have, even if they are empty.
    [[nodiscard]] std::vector<std::string> required_folders(std::size_t index) const;

    /// False for a folder that has nothing in the span, and so no copy.
    [[nodiscard]] bool has_part_in(std::size_t index) const { return folders_.at(index) != nullptr; }
    /// After the last copy_folder(): throws if the span turned out to have nothing.
    void check_span_is_used() const;

private:
    [[nodiscard]] Error empty_span() const;

    Session session_;
    OtherPaths other_paths_;
    std::vector<std::unique_ptr<FolderReader>> folders_;

    // If a span was asked for.
    std::vector<WallSpan> spans_;
    std::vector<WallSpan> covered_;
    PrunedPart pruned_;
};

}  // namespace op
