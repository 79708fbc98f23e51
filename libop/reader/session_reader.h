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

class FolderReader;

class SessionReader {
public:
    /// Whether files of one content under several paths are one image, which goes by the first of them.
    enum class Copies : std::uint8_t { apart, joined };

    /// Gives the spans of time to read, at least one. It is told when the sessions were recorded, in order.
    using SpanChooser = std::function<std::vector<WallSpan>(const std::vector<WallSpan>& covered)>;

    /// Reads all but the sample rows of each `SESSION-DIR/samples/NAME`. Several are summed. Throws for
    /// a folder that is no session, cannot be read, or needs a newer release, and for a span that has
    /// nothing.
    explicit SessionReader(const std::vector<std::string>& folders,
                           const std::shared_ptr<const ImageSearch>& search = {},
                           Copies copies = Copies::apart, const SpanChooser& choose_spans = {});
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
