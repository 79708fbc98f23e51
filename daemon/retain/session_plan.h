// All recordings of a session as they will be after a compaction, and the newest window that needs each part.
#pragma once

#include "daemon/retain/compaction.h"
#include "daemon/retain/old_generation.h"
#include "daemon/retain/table_plan.h"

namespace op {

struct RecordingPlan {
    std::optional<Recording> start;  ///< Empty if it was lost to damage.
    std::vector<Warning> warnings;
    std::optional<RecordingEnd> end;
    std::vector<Window> notes;  ///< Windows of no length, which only carry counters.
    WindowPlan windows;
    TaskPlan tasks;
    TablePlan tables;
};

class SessionPlan {
public:
    /// Reads the manifest and the windows.
    SessionPlan(OldGeneration& old, const CompactionRequest& request);

    [[nodiscard]] bool merges_windows() const { return merges_windows_; }
    [[nodiscard]] WindowRank window_count() const { return static_cast<WindowRank>(ages_.size()); }
    /// The first window that is no older than `age`.
    [[nodiscard]] WindowRank first_within(Nanoseconds age) const;
    [[nodiscard]] Nanoseconds age_of(WindowRank rank) const {
        return rank <= ages_.size() ? ages_[rank - 1] : 0;
    }
    /// What earlier compactions dropped.
    [[nodiscard]] const Dropped& dropped_earlier() const { return dropped_earlier_; }

    /// Reads the other files to find the last use of everything. Returns the estimated sizes on disk.
    CostByWindow find_last_uses();
    /// The last use of each file in the image store.
    [[nodiscard]] std::map<std::string, WindowRank> kept_files() const;

    /// Gets the merged rows of one file, a window at a time.
    using RowVisitor =
        std::function<void(std::uint32_t recording, WindowRank rank, std::span<const SampleBlock> blocks)>;
    void merge_rows(const FileLength& file, const RowVisitor& visit);

    [[nodiscard]] std::map<std::uint32_t, RecordingPlan>& recordings() { return recordings_; }

private:
    bool read_manifest_block(const Block& block);
    void add_window(const Block& block, Window& window);
    /// Empty for a recording that has ended.
    [[nodiscard]] const RememberedTasks& remembered_in(std::uint32_t recording) const;
    void read_descriptions();
    void propagate_uses();

    OldGeneration* old_;
    const CompactionRequest* request_;
    std::map<std::uint32_t, RecordingPlan> recordings_;
    std::vector<Nanoseconds> ages_;  ///< By rank.
    Dropped dropped_earlier_;
    bool merges_windows_ = false;
};

}  // namespace op
