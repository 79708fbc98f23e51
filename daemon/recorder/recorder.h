// A driver, the pipeline and a session, run together. oprofiled and operf are both loops around this.
#pragma once

#include "daemon/drivers/ring_pump.h"
#include "daemon/host/live_host.h"
#include "daemon/output/session_dir.h"
#include "daemon/output/session_output.h"
#include "daemon/recorder/family.h"
#include "daemon/recorder/recorder_options.h"
#include "daemon/recorder/verbose_log.h"
#include "daemon/recorder/window_clock.h"
#include "daemon/retain/retention.h"
#include "libop/base/tool.h"
#include "libop/stream/stream_writer.h"

#include <future>
#include <variant>

namespace op {

/// `current` in a session directory, which must outlive the recorder, or a stream.
using Destination = std::variant<const SessionDir*, std::shared_ptr<StreamWriter>>;

struct RunningProcess {
    std::uint32_t pid = 0;
    std::string name;

    friend bool operator==(const RunningProcess&, const RunningProcess&) = default;
};

/// Not synchronized. It starts threads, so fork and make the SignalQueue before making one.
class Recorder {
public:
    /// Follows tasks from here on, but does not sample. Throws if the driver cannot be opened.
    Recorder(RecorderOptions options, Target target, Destination destination,
             const RingPump::OpenDriver& open = open_driver);

    [[nodiscard]] const DriverInfo& driver() const { return driver_; }
    /// Whether the HPET, which it chose by itself, can no longer be used. A new recorder would take the
    /// timer.
    [[nodiscard]] bool needs_another_source() const {
        return options_.capture.source == SourceChoice::automatic && pump_.is_blocked();
    }

    /// For a command: what the target's process is about to exec, and later how it ended.
    void expect_command(const Arguments& command);
    void note_exit(int wait_status, CpuTime reaped_time);

    /// For a family: those of its processes that are left, and the CPU time of them all so far.
    [[nodiscard]] std::vector<RunningProcess> running_processes();
    [[nodiscard]] CpuTime family_cpu_time() { return read_totals().charged.value_or(CpuTime{}); }

    /// Starts a recording. Its session is opened later, so that a run which fails to start replaces nothing.
    void begin_recording();
    void open_session(const std::vector<Warning>& warnings = {});
    /// False before open_session(), and once someone has removed the session or the image store.
    [[nodiscard]] bool has_session() const;
    /// Stores all that has happened so far, and closes the recording.
    RecordingTotals end_recording();

    /// When it returns, every CPU has obeyed; and if sampling is now off, every sample is stored.
    void set_sampling(bool on);

    /// Call work() whenever this is readable, or so many milliseconds have passed.
    [[nodiscard]] int ready_fd() const { return pump_.ready_fd(); }
    [[nodiscard]] int poll_timeout() const;
    void work();

    /// Returns when all that has happened so far can be read from the session, images included.
    void dump();

    /// Of the open recording, as of its last window.
    [[nodiscard]] const RecordingTotals* totals() const { return output_ ? &output_->totals() : nullptr; }
    [[nodiscard]] std::string write_error() const { return output_ ? output_->totals().write_error : ""; }
    [[nodiscard]] std::uint64_t unstored_samples() const {
        return output_ ? output_->totals().unstored_samples : 0;
    }

private:
    [[nodiscard]] KernelSpace take_kernel();
    [[nodiscard]] RunningTotals read_totals();
    /// Counts all that has happened so far.
    [[nodiscard]] RunningTotals catch_up();
    /// Up to a time, or by default as far as is safe.
    void process(std::optional<Nanoseconds> until);
    /// The same at the end of a window, with the waits that are still open.
    void process_window(Nanoseconds until);

    void store_window(RunningTotals reading);
    /// After a window: sheds what cannot be written, starts a compaction, or retries images.
    void maintain_session(bool wants_compaction);
    void maintain_host();
    [[nodiscard]] Nanoseconds time_to_end_window() const;

    RecorderOptions options_;
    Target target_;
    Destination destination_;
    std::shared_ptr<ImageStore> images_;  ///< Null for a stream.
    std::future<KernelSpace> kernel_;     ///< Loaded while the driver opens, as both take a while.
    RingPump pump_;
    DriverInfo driver_;
    VerboseLog log_;
    LiveHost host_;
    Pipeline pipeline_;
    std::optional<Family> family_;
    ImageKeeper keeper_;
    RecordBatch batch_;
    Recording recording_;
    WindowClock windows_;
    std::optional<SessionOutput> output_;
    std::optional<Retention> retention_;
    Nanoseconds host_tidied_at_ = 0;
    std::optional<Nanoseconds> release_mounts_at_;
    bool sampling_ = false;
    bool ends_window_early_ = options_.early_window;
};

}  // namespace op
