// A session's manifest, windows and journal, which are decoded once however often it is read.
#pragma once

#include "libop/reader/damage_audit.h"
#include "libop/reader/recorded_windows.h"

namespace op {

struct IndexedRecording {
    Recording recording;
    /// The manifest does not describe it, and `recording` has only what its other files show.
    bool is_salvaged = false;
    RecordingState state = RecordingState::cut_short;
    Nanoseconds end_time = 0;  ///< Of a finished one.
    std::vector<Warning> warnings;
    RecordedWindows windows;
    std::vector<std::shared_ptr<const JournalPage>> journal;  ///< Shared, so that copying is cheap.
};

struct DirectoryIndex {
    std::map<std::uint32_t, IndexedRecording> recordings;  ///< By their stored numbers. Never empty.
    PrunedPart pruned;                                     ///< Taken out of the recordings' windows.
    std::vector<DamageAudit::Findings> journal_findings;   ///< Not yet judged.
};

/// Warns of damage through `audit`. Throws if nothing can be read, or for a newer format.
[[nodiscard]] DirectoryIndex read_directory_index(const SessionFiles& files, DamageAudit& audit);

}  // namespace op
