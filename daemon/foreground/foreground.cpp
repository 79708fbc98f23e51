#include "daemon/foreground/foreground.h"

#include "daemon/foreground/summary.h"
#include "daemon/foreground/survivors.h"
#include "daemon/lossless/command_cgroup.h"
#include "daemon/output/session_dir.h"
#include "daemon/perf/perf_refusal.h"
#include "daemon/process/attached_processes.h"
#include "daemon/process/child_process.h"
#include "daemon/process/signal_relay.h"
#include "daemon/recorder/recorder.h"
#include "daemon/recorder/recorder_loop.h"
#include "libop/events/machine.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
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

ChildProcess fork_command(const Arguments& command, const CommandCgroup* cgroup) {
    if (cgroup == nullptr) {
        return ChildProcess(command);
    }
    try {
        return ChildProcess(command, [cgroup] { return cgroup->enter(); });
    } catch (const Error& error) {
        throw os_error("--on-overflow=block cannot give the command a cgroup that shows the caller's limits",
                       error.error_number(), "Run as root, or use --on-overflow=drop.");
    }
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

void start(Recorder& recorder) {
    recorder.begin_recording();
    recorder.set_sampling(true);
    notice("Profiler started");
}

/// The locked session directory, or the stream.
class ForegroundOutput {
public:
    explicit ForegroundOutput(const ForegroundOptions& options) : options_(&options) {
        if (!options.stream) {
            session_dir_.emplace(options.settings.session_dir, options.settings.group, true).check_access();
        }
    }

    [[nodiscard]] Destination destination() const {
        return session_dir_ ? Destination(DirectoryDestination(*session_dir_))
                            : Destination(options_->stream);
    }

    void open_session(Recorder& recorder, const std::vector<Warning>& warnings = {}) const {
        if (session_dir_ && !options_->append) {
            session_dir_->make_current_previous();
        }
        recorder.open_session(warnings);
    }

    void finish(Recorder& recorder) const {
        recorder.set_sampling(false);
        const RecordingTotals totals = recorder.end_recording();
        print_summary(totals, recorder.driver().warnings,
                      session_dir_ ? session_dir_->folder().path() : options_->stream->name(),
                      options_->settings.recorder.capture.is_lossless());
        if (!totals.write_error.empty()) {
            throw Error(totals.write_error, totals.write_cure);
        }
    }

private:
    const ForegroundOptions* options_;
    std::optional<SessionDir> session_dir_;
};

void record_until_exit(Recorder& recorder, ChildProcess& child, SignalRelay& relay,
                       Interruption& interruption) {
    bool has_warned = false;
    run_recorder_loop(recorder, [&]() -> std::optional<WakeOn> {
        while (const std::optional<Signal> signal = relay.signals().take()) {
            interruption.note(*signal);
            relay.add(*signal);
        }
        if (interruption.is_stream_broken() && !std::exchange(has_warned, true)) {
            notice("the stream can no longer be written; the command runs on, and its samples are lost");
        }
        if (child.reap(false)) {
            return std::nullopt;
        }
        return WakeOn{.signal_fd = relay.signals().fd(), .timeout = relay.work()};
    });
    interruption.forget_if_survived(child.exit_status());
    recorder.note_exit(child.wait_status(), child.cpu_time());
}

}  // namespace

int profile_command(const ForegroundOptions& options, const Arguments& command) {
    reserve_standard_fds();
    const std::unique_ptr<CommandCgroup> cgroup = freezer_cgroup(options.settings.recorder.capture);
    ChildProcess child = fork_command(command, cgroup.get());
    SignalRelay relay(child);
    const ForegroundOutput output(options);
    const Target target = command_target(command, child, cgroup.get());
    auto recorder = std::make_unique<Recorder>(options.settings.recorder, target, output.destination());
    recorder->driver().print_notices();
    if (target.per_task()) {
        notice("without root, events are per task: one that runs for less than a period gets no sample");
    }
    recorder->expect_command(command);
    start(*recorder);

    if (const int reason = child.release(); reason != 0) {
        return report_failed_exec(child, command.front(), reason);
    }
    try {
        output.open_session(*recorder);
        Interruption interruption(relay.signals(), options.stream.get());
        record_until_exit(*recorder, child, relay, interruption);
        if (const int status = child.wait_status(); WIFSIGNALED(status)) {
            notice(fmt::format("{} was killed by signal {} ({})", command.front(), WTERMSIG(status),
                               strsignal(WTERMSIG(status))));
        }
        record_survivors(*recorder, interruption);
        output.finish(*recorder);
    } catch (const std::exception& error) {
        // The command is running. An error in operf must not kill or orphan it.
        recorder.reset();  // First, to thaw the command and free memory for the message.
        report_error(error);
        if (!child.reap(false)) {
            notice(fmt::format("recording has stopped; waiting for {} to end", command.front()));
            relay.wait_for_command();
        }
        return std::max(child.exit_status(), 1);
    }
    return child.exit_status();
}

int profile_processes(const ForegroundOptions& options, const std::vector<std::uint32_t>& pids) {
    reserve_standard_fds();
    const SignalQueue signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    AttachedProcesses processes(pids);
    const ForegroundOutput output(options);
    Recorder recorder(options.settings.recorder, processes.family_target(), output.destination());
    recorder.driver().print_notices();
    start(recorder);
    output.open_session(recorder, processes.warnings());
    Interruption interruption(signals, options.stream.get());
    run_recorder_loop(recorder, [&]() -> std::optional<WakeOn> {
        const int pidfd = processes.live_pidfd();
        return pidfd < 0 || interruption.check() ? std::nullopt : std::optional(WakeOn{signals.fd(), pidfd});
    });
    if (processes.live_pidfd() < 0) {
        record_survivors(recorder, interruption);
    }
    output.finish(recorder);
    return 0;
}

int profile_machine(const ForegroundOptions& options) {
    reserve_standard_fds();
    const SignalQueue signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    const Target target;
    if (!may_sample_cpus()) {
        throw sampling_error("an event", 0, target, errno);
    }
    const ForegroundOutput output(options);
    Recorder recorder(options.settings.recorder, target, output.destination());
    recorder.driver().print_notices();
    notice(fmt::format("press Ctrl-C, or run 'kill -INT {}', to stop", getpid()));
    start(recorder);
    output.open_session(recorder);
    Interruption interruption(signals, options.stream.get());
    run_recorder_loop(
        recorder, [&] { return interruption.check() ? std::nullopt : std::optional(WakeOn{signals.fd()}); });
    output.finish(recorder);
    return 0;
}

}  // namespace op
