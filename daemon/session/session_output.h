// Writes each window's harvest to a session, and carries on when the disk will not take it.
#pragma once

#include "daemon/session/pipeline.h"
#include "libop/store/session.h"
#include "libop/store/session_writer.h"

#include <deque>

namespace op {

/// Of one recording so far.
struct RecordingTotals {
    StoredRecording recording;
    std::vector<Warning> warnings;  ///< Each message once.
    std::string write_error;        ///< Empty unless the last write failed.
};

class SessionOutput {
public:
    SessionOutput(Directory folder, const Recording& recording)
        : writer_(std::move(folder), recording), totals_{StoredRecording(recording)} {}

    /// Never throws. Samples that cannot be stored are counted; all else is tried again next time.
    void write(Harvest harvest, const Window& window);

    /// Throws if anything is still unwritten.
    void finish(Nanoseconds time);

    [[nodiscard]] const RecordingTotals& totals() const { return totals_; }

    [[nodiscard]] bool was_removed() const { return writer_.was_removed(); }

private:
    void hold(Harvest& harvest);
    void write_descriptions();

    SessionWriter writer_;
    RecordingTotals totals_;

    // Not yet on disk.
    std::deque<Warning> warnings_;
    std::deque<JournalPage> journal_;
    std::deque<TablesPage> tables_;
    std::deque<Window> windows_;
};

}  // namespace op
