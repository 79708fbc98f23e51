#include "daemon/service/daemon_recorder.h"

#include <fcntl.h>
#include <fmt/format.h>

namespace op {

DaemonRecorder::DaemonRecorder(const Settings& settings, const SessionDir& session_dir)
    : settings_(&settings), session_dir_(&session_dir) {
    open_recorder();
    open_session();
}

void DaemonRecorder::open_recorder() {
    recorder_.reset();
    Target target;
    if (!settings_->cgroup.empty()) {
        cgroup_ = open_cgroup(cgroup_.name.empty() ? settings_->cgroup : cgroup_.name);
        target = {.scope = Scope::cgroup,
                  .description = cgroup_.name,
                  .cgroup_fd = cgroup_.fd.get(),
                  .cgroup_name = cgroup_.name};
    }
    recorder_ = std::make_unique<Recorder>(settings_->recorder, target, session_dir_);
    driver_ = recorder_->driver();
}

void DaemonRecorder::open_session(const std::vector<Warning>& warnings) {
    recorder_->begin_recording();
    recorder_->open_session(warnings);
    recorder_->set_sampling(sampling_);
    problem_.clear();
}

void DaemonRecorder::close_session() {
    // Only a notice, so that --reset works on a full disk.
    if (const std::string error = end_recording(); !error.empty()) {
        notice(error);
    }
}

std::string DaemonRecorder::end_recording() {
    if (!recorder_ || !recorder_->has_session()) {
        return {};
    }
    const RecordingTotals totals = recorder_->end_recording();
    earlier_unstored_samples_ += totals.unstored_samples;
    return totals.write_error;
}

bool DaemonRecorder::cgroup_was_replaced() const {
    // A removed cgroup has no files. Test that first: a lookup by name would be most of the idle cost.
    if (!cgroup_.fd || faccessat(cgroup_.fd.get(), "cgroup.procs", F_OK, 0) == 0) {
        return false;
    }
    try {
        const auto inode = [](const OpenCgroup& cgroup) {
            return stamp_of(cgroup.fd.get()).value_or(FileStamp{}).inode;
        };
        return inode(open_cgroup(cgroup_.name)) != inode(cgroup_);
    } catch (const Error&) {  // It is gone, and nothing runs in it until it is back.
        return false;
    }
}

void DaemonRecorder::repair() {
    std::vector<Warning> warnings;
    if (cgroup_was_replaced()) {
        warnings.push_back(
            {"cgroup-replaced", fmt::format("the cgroup {} was removed and made again; up to a second "
                                            "of what then ran in it is missing",
                                            cgroup_.name)});
    } else if (recorder_ && recorder_->needs_another_source()) {
        warnings.push_back(
            {"source-changed",
             "the HPET could no longer be used safely, so sampling went on by a timer, which is "
             "not an NMI; up to a second is missing"});
    } else if (recorder_ && recorder_->has_session()) {
        return;
    }
    close_session();
    open_recorder();
    open_session(warnings);
}

void DaemonRecorder::work() {
    if (recorder_) {
        recorder_->work();
    }
    // Without the lock, the directory may be another recorder's by now.
    if (monotonic_now() < next_check_ || session_dir_->lock().was_removed()) {
        return;
    }
    try {
        repair();
        next_check_ = monotonic_now() + 200 * millisecond;
    } catch (const Error& error) {
        problem_ = error.what();
        next_check_ = monotonic_now() + 5 * second;
    }
}

void DaemonRecorder::set_sampling(bool on) {
    if (on) {
        repair();
    }
    if (recorder_) {
        recorder_->set_sampling(on);
    }
    sampling_ = on;
}

void DaemonRecorder::dump() {
    repair();
    recorder_->dump();
    if (!problem().empty()) {
        throw Error(problem(),
                    "Make room there, or use 'opcontrol --reset'. What cannot be stored is counted as lost.");
    }
}

void DaemonRecorder::change_session(const std::function<void()>& move) {
    const auto reopen = [this] { recorder_ ? open_session() : repair(); };
    close_session();
    try {
        move();
    } catch (const Error&) {
        reopen();
        throw;
    }
    reopen();
}

void DaemonRecorder::finish() {
    set_sampling(false);
    if (const std::string error = end_recording(); !error.empty()) {
        throw Error(error, "The daemon has ended. What could not be stored is counted as lost.");
    }
}

std::uint64_t DaemonRecorder::unstored_samples() const {
    return earlier_unstored_samples_ + (recorder_ ? recorder_->unstored_samples() : 0);
}

std::string DaemonRecorder::problem() const {
    return problem_.empty() && recorder_ ? recorder_->write_error() : problem_;
}

}  // namespace op
