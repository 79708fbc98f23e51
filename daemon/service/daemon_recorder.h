// The daemon's recorder, which is reopened when its session, cgroup or interrupt source goes away.
//
// People remove the session to start afresh, and a service's cgroup is recreated at each restart. Either
// would otherwise leave a daemon that runs and records nothing.
#pragma once

#include "daemon/output/session_dir.h"
#include "daemon/recorder/recorder.h"
#include "daemon/settings/settings.h"

namespace op {

class DaemonRecorder {
public:
    /// Begins a recording in `current`, with sampling off. Throws if it cannot.
    DaemonRecorder(const Settings& settings, const SessionDir& session_dir);

    /// -1 while there is no recorder.
    [[nodiscard]] int ready_fd() const { return recorder_ ? recorder_->ready_fd() : -1; }

    [[nodiscard]] int poll_timeout() const { return recorder_ ? recorder_->poll_timeout() : 1000; }

    /// As Recorder::work(), and reopens whatever has gone away.
    void work();

    void set_sampling(bool on);
    [[nodiscard]] bool is_sampling() const { return sampling_; }

    /// Throws if samples are not reaching the disk.
    void dump();

    /// Closes the recording, calls `move` to rename or delete it, and opens a new one even if that throws.
    void change_session(const std::function<void()>& move);
    void finish();

    [[nodiscard]] const DriverInfo& driver() const { return driver_; }

    /// Null while there is no recording.
    [[nodiscard]] const RecordingTotals* totals() const { return recorder_ ? recorder_->totals() : nullptr; }

    /// Why samples are not being stored. Empty if they are.
    [[nodiscard]] std::string problem() const;
    /// Since the daemon started.
    [[nodiscard]] std::uint64_t unstored_samples() const;

private:
    void open_recorder();
    void open_session(const std::vector<Warning>& warnings = {});
    void close_session();
    /// Returns the write error, if there was one.
    std::string end_recording();
    [[nodiscard]] bool cgroup_was_replaced() const;
    void repair();

    const Settings* settings_;
    const SessionDir* session_dir_;
    OpenCgroup cgroup_;
    std::unique_ptr<Recorder> recorder_;
    DriverInfo driver_;
    bool sampling_ = false;
    std::string problem_;
    std::uint64_t earlier_unstored_samples_ = 0;
    Nanoseconds next_check_ = 0;
};

}  // namespace op
