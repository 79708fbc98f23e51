// One session as oppush sees it: its recordings' windows, and a way to read one recording's rows.
#pragma once

#include "libop/reader/native_directory.h"
#include "pp/push/push_plan.h"
#include "pp/query/open_session.h"

namespace op::fleet {

struct PushedRecording : LocalRecording {
    Id id = 0;
    std::uint32_t number = 0;
    Recording description;
    bool follows_pruned = false;  ///< It has the session's first window, and earlier ones were pruned.
    bool lacks_windows = false;   ///< Its one window is made up, for rows that no stored window covers.
};

/// The same wherever its session is moved or copied to.
[[nodiscard]] Id id_of_recording(const Recording& recording);

/// While it lives, a compaction leaves the files in place.
class LocalSession {
public:
    explicit LocalSession(const std::string& path);

    [[nodiscard]] Nanoseconds read_at() const { return read_at_; }
    [[nodiscard]] bool is_being_written() const { return opened_->files.is_being_written(); }

    /// In order, without those that have no windows.
    [[nodiscard]] const std::vector<PushedRecording>& recordings() const { return recordings_; }

    /// For reading at least the rows of those windows, and only that recording's.
    [[nodiscard]] OpenOptions options_for(const PushedRecording& recording, std::size_t first,
                                          std::size_t limit) const;

private:
    Nanoseconds read_at_ = wall_clock_now();
    std::shared_ptr<const IndexedDirectory> opened_;
    std::vector<PushedRecording> recordings_;
};

}  // namespace op::fleet
