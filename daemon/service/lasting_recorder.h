// The daemon's recorder, kept going for weeks while the things that it depends on come and go.
//
// People remove the session to start afresh, and a service's cgroup is made anew at each restart. Either
// would otherwise leave a daemon that runs and records nothing.
#pragma once

#include "daemon/output/session_dir.h"
#include "daemon/recorder/recorder.h"
#include "daemon/settings/settings.h"

namespace op {

class LastingRecorder {
public:
    /// Begins a recording in `current`, with sampling off. Throws if it cannot.
    LastingRecorder(const Settings& settings, const SessionDir& folder);

    /// -1 while there is no recorder.
    [[nodiscard]] int ready_fd() const { return recorder_ ? recorder_->ready_fd() : -1; }

    [[nodiscard]] int poll_timeout() const { return recorder_ ? recorder_->poll_timeout() : 1000; }

    /// Call it when ready_fd() is readable, or poll_timeout() has passed. Repairs what has broken.
    void work();

    void set_sampling(bool on);
    [[nodiscard]] bool is_sampling() const { return sampling_; }

    /// Throws if samples are not reaching the disk.
    void dump();

    /// Closes the recording, lets `move` take it away, and carries on in a new one whatever happens.
    void change_session(const std::function<void()>& move);
    void finish();

    [[nodiscard]] const DriverInfo& driver() const { return driver_; }

    /// Null while there is no recording.
    [[nodiscard]] const RecordingTotals* totals() const { return recorder_ ? recorder_->totals() : nullptr; }

    /// Empty while all is well.
    [[nodiscard]] std::string problem() const;
    /// Since the daemon started.
    [[nodiscard]] std::uint64_t unstored_samples() const;

private:
    void open_recorder();
    void open_session(const std::vector<Warning>& warnings = {});
    void close_session();
    /// Returns what failed to be written, if anything did.
    std::string end_recording();
    [[nodiscard]] bool cgroup_was_replaced() const;
    void repair();

    const Settings* settings_;
    const SessionDir* folder_;
    OpenCgroup cgroup_;
    std::unique_ptr<Recorder> recorder_;
    DriverInfo driver_;
    bool sampling_ = false;
    std::string problem_;
    std::uint64_t unstored_earlier_ = 0;
    Nanoseconds next_check_ = 0;
};

}  // namespace op
