// Writes what the pipeline gives for each window to a session, and carries on while the disk is full.
//
// Samples refer to descriptions of tasks, images and stacks, so those are written first. While that fails,
// the descriptions wait in memory and the samples are counted as lost.
#pragma once

#include "daemon/output/unwritten_entries.h"
#include "daemon/pipeline/pipeline.h"
#include "libop/session/session.h"
#include "libop/writer/session_writer.h"

namespace op {

/// Of one recording so far.
struct RecordingTotals {
    StoredRecording recording;
    std::vector<Warning> warnings;  ///< Each message once.
    std::string write_error;        ///< Empty unless a write of the last window failed.
    std::string write_cure;
    std::uint64_t unstored_samples = 0;
    std::string unstored_cause;  ///< The last error that cost samples, even if writes have worked since.
};

class SessionOutput {
public:
    SessionOutput(const std::shared_ptr<BlockSink>& sink, const Recording& recording);

    /// Never throws. Samples that cannot be stored are counted; all else is tried again next time.
    void write(WindowOutput output, Window window);

    /// Whether so much is waiting for the disk that shed() is due.
    [[nodiscard]] bool is_overfull() const { return unwritten_.is_overfull(); }
    /// Call it right after Pipeline::forget_descriptions().
    void shed(const RememberedTasks& remembered);

    /// Ids have 32 bits, and a large machine can use those up in days. A new recording counts afresh.
    [[nodiscard]] bool is_running_out_of_ids() const {
        return highest_id_ > UINT32_MAX / 2 && totals_.write_error.empty();
    }

    /// Never throws: the totals tell of a failure.
    void finish(Nanoseconds time);

    [[nodiscard]] const RecordingTotals& totals() const { return totals_; }
    [[nodiscard]] bool was_removed() const { return writer_.was_removed(); }

    [[nodiscard]] std::uint32_t recording_number() const { return writer_.number(); }
    /// Goes on in a compacted copy of all that has been written.
    void switch_to(SessionWriter writer);

private:
    bool attempt(const std::function<void()>& action);
    void reserve_space();
    void add_window(Window window);
    void write_windows();

    SessionWriter writer_;
    RecordingTotals totals_;
    UnwrittenEntries unwritten_;
    std::optional<Window> unwritten_window_;
    std::uint64_t window_count_ = 0;
    std::uint64_t failures_in_a_row_ = 0;
    std::uint32_t highest_id_ = 0;
    Counters dropped_counts_;
};

}  // namespace op
