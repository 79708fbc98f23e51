// Reads one directory in our own format into a Session.
#pragma once

#include "libop/reader/directory_index.h"
#include "libop/reader/directory_reader.h"
#include "libop/reader/file_ranges.h"

#include <ranges>

namespace op {

/// What is read once, when the directory is opened. Each reading starts from a copy.
struct IndexedDirectory {
    explicit IndexedDirectory(const std::string& path) : files(path) {}

    SessionFiles files;
    Session warnings_so_far;
    DamageAudit audit{files, warnings_so_far};
    DirectoryIndex index = read_directory_index(files, audit);
};

class NativeDirectory : public DirectoryReader {
public:
    NativeDirectory(Session& session, const IndexedDirectory& opened);

    void describe_times(std::vector<WallSpan>& covered, PrunedPart& pruned) const override;
    bool load(MergeIndex& shared, const std::vector<WallSpan>& spans) override;
    void read_samples(const SessionReader::SampleVisitor& visit) override;
    void copy(const SessionReader::RowFilter& keeps, const SessionReader::FileVisitor& visit,
              bool with_command_lines) override;

private:
    class Copy;

    /// A recording that is being read.
    struct Part {
        std::uint32_t number = 0;  ///< As stored.
        IndexedRecording* indexed = nullptr;
        RecordingMerger merger;
        /// If not, it precedes the span, and only its journal is read, for the ancestors of later tasks.
        bool is_chosen = true;
        HashMap<TaskId, WallSpan> lives;  ///< With a span: by stored id, in the recording's time.
        std::uint64_t missing_samples = 0;
    };

    /// The time in which a recording can have rows that no stored window covers, if any.
    [[nodiscard]] std::optional<WallSpan> unlisted_time(std::uint32_t number) const;
    void choose_parts(MergeIndex& shared, const std::vector<WallSpan>& spans);
    void add_pruned_note(const std::vector<WallSpan>& spans);
    void warn_of_kills();
    void merge_journal();
    static JournalPage cut_to_span(Part& part, JournalPage page);
    void drop_earlier_parts();
    void read_tables(bool with_stacks);

    /// Null for a recording that is not read, or only for its journal.
    [[nodiscard]] Part* chosen_part(std::uint32_t number);
    [[nodiscard]] auto chosen_parts() {
        return parts_ | std::views::values | std::views::filter(&Part::is_chosen);
    }

    /// Gets a block of a chosen window, with its stored ids. Returns false for a malformed one.
    using RowVisitor = std::function<bool(Part& part, const Block& block, SampleBlock& rows)>;
    bool read_block(const Block& block, const RowVisitor& visit);

    /// Passes only the blocks in and next to the span to `visit`, and notes in `done` what it has read. False
    /// if the windows cannot confirm that those were all of the span's.
    bool read_blocks_of_span(Progress& progress, const RowVisitor& visit, std::vector<FileRange>& done);

    /// Passes every block of the sample files to `visit`, and judges their damage.
    void read_all_blocks(Progress& progress,
                         const std::function<bool(const FileLength&, const Block&)>& visit,
                         const std::function<void(const FileLength&)>& after_file = {});
    /// After the last block: warns of what is missing, and works out the span that was used.
    void finish_rows();
    void check_counts(Part& part);
    void mark_living_tasks(const Part& part);

    Session* session_;
    SessionFiles files_;
    DamageAudit audit_;
    DirectoryIndex index_;
    std::map<std::uint32_t, Part> parts_;
    SampleBlock rows_;  ///< Reused for each block.
};

}  // namespace op
