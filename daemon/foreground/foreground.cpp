#include "daemon/foreground/foreground.h"

#include "daemon/foreground/summary.h"
#include "daemon/foreground/survivors.h"
#include "daemon/lossless/command_cgroup.h"
#include "daemon/perf/perf_refusal.h"
#include "daemon/process/attached_processes.h"
#include "daemon/process/child_process.h"
#include "daemon/process/signal_relay.h"
#include "daemon/recorder/recorder.h"
#include "daemon/recorder/recorder_loop.h"
#include "daemon/retain/other_sessions.h"
#include "daemon/system/cgroup_tree.h"
#include "libop/base/shell_word.h"
#include "libop/events/machine.h"
#include "libop/format/layout.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <cstring>

namespace op {
namespace {

/// Null unless --on-overflow=block. Make it before the fork: the child moves itself in.
std::unique_ptr<CommandCgroup> freezer_cgroup(const CaptureOptions& options) {
    const auto refusal = [](std::string_view why) {
        return Error(fmt::format("--on-overflow=block cannot pause the command {}", why),
                     "Run as root with a writable cgroup v2 tree, or use --on-overflow=drop.");
    };
    if (!options.is_lossless()) {
        return nullptr;
    }
    if (!may_sample_cpus()) {
        throw refusal("without root");
    }
    try {
        return std::make_unique<CommandCgroup>();
    } catch (const Error& error) {
        throw refusal(fmt::format("without a cgroup ({})", error.what()));
    }
}

std::vector<ChildStep> steps_before_exec(const ForegroundOptions& options, const CommandCgroup* cgroup) {
    std::vector<ChildStep> steps;
    if (cgroup != nullptr) {
        steps.push_back(
            {[cgroup] { return cgroup->enter(); },
             "--on-overflow=block cannot give the command a cgroup that shows the caller's limits",
             "Run as root, or use --on-overflow=drop."});
    }
    if (options.joins_output) {
        steps.push_back({[] { return dup2(STDOUT_FILENO, STDERR_FILENO) < 0 ? errno : 0; },
                         "cannot redirect the command's errors", ""});
    }
    if (options.change_of_user) {  // Last, as entering a cgroup needs root.
        steps.push_back(*options.change_of_user);
    }
    return steps;
}

Target command_target(const Arguments& command, const ChildProcess& child, const CommandCgroup* cgroup) {
    Target target{.scope = Scope::command,
                  .description = command.front(),
                  .pids = {static_cast<std::uint32_t>(child.pid())}};
    if (cgroup != nullptr) {
        target.cgroup_fd = cgroup->cgroup().fd.get();
        target.cgroup_name = cgroup->cgroup().name;
    }
    if (!may_sample_cpus()) {
        target.list_tasks = [tids = target.pids] { return tids; };
    }
    return target;
}

/// How to see the waits of what was recorded.
std::string wait_report(const ForegroundOptions& options) {
    const std::string& place = options.settings.session_dir;
    if (options.stream) {
        return "after opimport, 'opreport --waits'";
    }
    return fmt::format("'opreport --waits{}'",
                       place == layout::local_session_dir ? "" : " --session-dir=" + shell_word(place));
}

/// One recording by operf, into the locked session directory or the stream.
class ForegroundRun {
public:
    ForegroundRun(const ForegroundOptions& options, const Target& target, const SignalQueue& signals)
        : options_(&options), interruption_(signals, options.stream.get()) {
        if (!options.stream) {
            session_dir_.emplace(options.settings.session_dir, options.settings.group, true).check_access();
        }
        recorder_ = std::make_unique<Recorder>(
            options.settings.recorder, target,
            session_dir_ ? Destination(&*session_dir_) : Destination(options.stream));
        recorder_->driver().print_notices();
    }

    [[nodiscard]] Recorder& recorder() { return *recorder_; }
    [[nodiscard]] Interruption& interruption() { return interruption_; }

    void start() {
        recorder_->begin_recording();
        recorder_->set_sampling(true);
        if (options_->duration) {
            interruption_.end_after(*options_->duration);
        }
        notice("Profiler started");
    }

    void open_session(const std::vector<Warning>& warnings = {}) {
        if (session_dir_ && !options_->append) {
            session_dir_->make_current_previous();
            remove_unused_images(session_dir_->directory());
        }
        recorder_->open_session(warnings);
    }

    /// Returns false if the duration was over first.
    bool record_until_exit(ChildProcess& child, SignalRelay& relay) {
        bool has_warned = false;
        run_recorder_loop(*recorder_, [&]() -> std::optional<WakeOn> {
            const Nanoseconds timeout =
                relay.work([this](const Signal& signal) { interruption_.note(signal); });
            if (interruption_.is_stream_broken() && !std::exchange(has_warned, true)) {
                notice("the stream can no longer be written; the command runs on, and its samples are lost");
            }
            const WakeOn wake{relay.signals().fd(), -1, std::min(timeout, interruption_.time_left())};
            return child.reap(false) || interruption_.is_time_up() ? std::nullopt : std::optional(wake);
        });
        if (!child.is_reaped()) {
            return false;
        }
        interruption_.forget_if_survived(child.exit_status());
        recorder_->note_exit(child.wait_status(), child.cpu_time());
        return true;
    }

    void finish() {
        recorder_->set_sampling(false);
        const RecordingTotals totals = recorder_->end_recording();
        print_summary(totals, recorder_->driver().warnings,
                      session_dir_ ? session_dir_->directory().path() : options_->stream->name(),
                      wait_report(*options_), options_->settings.recorder.capture.is_lossless());
        if (!totals.write_error.empty()) {
            throw Error(totals.write_error, totals.write_cure);
        }
    }

private:
    const ForegroundOptions* options_;
    Interruption interruption_;
    std::optional<SessionDir> session_dir_;
    std::unique_ptr<Recorder> recorder_;
};

/// A removed cgroup has no files.
bool cgroup_was_removed(const Target& target) {
    return target.scope == Scope::cgroup && faccessat(target.cgroup_fd, "cgroup.procs", F_OK, 0) != 0 &&
           errno == ENOENT;
}

/// For the machine or a cgroup.
int profile_until_stopped(const ForegroundOptions& options, const Target& target) {
    const SignalQueue signals(termination_signals);
    if (!may_sample_cpus()) {
        throw sampling_error("an event", 0, target, errno);
    }
    ForegroundRun run(options, target, signals);
    notice(fmt::format(
        "press Ctrl-C, or run 'kill -INT {}', to stop{}", getpid(),
        options.duration ? fmt::format(" before {} have passed", format_duration(*options.duration)) : ""));
    run.start();
    run.open_session();
    run_recorder_loop(run.recorder(), [&] {
        const WakeOn wake{signals.fd(), -1, run.interruption().time_left()};
        return run.interruption().check() || cgroup_was_removed(target) ? std::nullopt : std::optional(wake);
    });
    if (cgroup_was_removed(target)) {
        notice(fmt::format("the cgroup {} was removed", target.cgroup_name));
    }
    run.finish();
    return 0;
}

}  // namespace

int profile_command(ForegroundOptions options, const Arguments& command) {
    const std::unique_ptr<CommandCgroup> cgroup = freezer_cgroup(options.settings.recorder.capture);
    ChildProcess child(command, steps_before_exec(options, cgroup.get()));
    SignalRelay relay(child);
    const Target target = command_target(command, child, cgroup.get());
    auto run = std::make_unique<ForegroundRun>(options, target, relay.signals());
    if (target.per_task()) {
        notice("without root, events are per task: one that runs for less than a period gets no sample");
    }
    run->recorder().expect_command(command);
    run->start();

    if (const int reason = child.release(); reason != 0) {
        return report_failed_exec(child, command.front(), reason);
    }
    bool has_failed = false;
    try {
        run->open_session();
        if (run->record_until_exit(child, relay)) {
            if (const int status = child.wait_status(); WIFSIGNALED(status)) {
                notice(fmt::format("{} was killed by signal {} ({})", command.front(), WTERMSIG(status),
                                   strsignal(WTERMSIG(status))));
            }
            record_survivors(run->recorder(), run->interruption());
        }
        run->finish();
    } catch (const std::exception& error) {
        run.reset();  // First, to thaw the command and free memory for the message.
        report_error(error);
        has_failed = true;
    }
    // Neither an error in operf nor the end of the duration may kill or orphan the command.
    if (!child.reap(false)) {
        run.reset();
        options.stream.reset();  // Its reader need not wait too.
        notice(fmt::format("recording has stopped; waiting for {} to end", command.front()));
        relay.wait_for_command();
    }
    return std::max(child.exit_status(), has_failed ? 1 : 0);
}

int profile_processes(const ForegroundOptions& options, const std::vector<std::uint32_t>& pids) {
    const SignalQueue signals(termination_signals);
    AttachedProcesses processes(pids);
    ForegroundRun run(options, processes.family_target(), signals);
    run.start();
    run.open_session(processes.warnings());
    run_recorder_loop(run.recorder(), [&] {
        const int pidfd = processes.live_pidfd();
        const WakeOn wake{signals.fd(), pidfd, run.interruption().time_left()};
        return pidfd < 0 || run.interruption().check() ? std::nullopt : std::optional(wake);
    });
    if (processes.live_pidfd() < 0) {
        record_survivors(run.recorder(), run.interruption());
    }
    run.finish();
    return 0;
}

int profile_machine(const ForegroundOptions& options) {
    return profile_until_stopped(options, {});
}

int profile_cgroup(const ForegroundOptions& options, const std::string& directory_or_name) {
    const OpenCgroup cgroup = open_cgroup(directory_or_name);
    return profile_until_stopped(options, {.scope = Scope::cgroup,
                                           .description = cgroup.name,
                                           .cgroup_fd = cgroup.fd.get(),
                                           .cgroup_name = cgroup.name});
}

}  // namespace op
