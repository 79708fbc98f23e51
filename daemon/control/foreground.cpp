#include "daemon/control/foreground.h"

#include "daemon/capture/perf_refusal.h"
#include "daemon/control/attached_processes.h"
#include "daemon/control/child_process.h"
#include "daemon/control/closing_report.h"
#include "daemon/control/command_cgroup.h"
#include "daemon/control/recorder_flags.h"
#include "daemon/control/signals.h"
#include "daemon/session/session_dir.h"
#include "libop/events/machine.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

namespace op {
namespace {

/// Returns why not, if the command cannot have a cgroup to be sampled in.
std::string give_cgroup(int pid, std::optional<CommandCgroup>& cgroup) {
    if (!may_sample_cpus()) {
        return "without root";
    }
    try {
        if (!may_sample_cgroup(cgroup.emplace(pid).cgroup().fd.get())) {
            throw Error("perf events cannot use the cgroup v2 tree");
        }
        return {};
    } catch (const Error& error) {
        cgroup.reset();
        return fmt::format("without a cgroup ({})", error.what());
    }
}

/// The cgroup misses a process that leaves it, and wait4() one that nobody waits for.
CpuMeter command_cpu_meter(const Target& target, const ChildProcess& child) {
    return [cgroup_meter = cpu_meter_for(target), &child](Nanoseconds running) {
        const CpuTime in_cgroup = cgroup_meter(running).value_or(CpuTime{});
        const CpuTime reaped = child.cpu_time();
        const Nanoseconds total = std::max(in_cgroup.user + in_cgroup.system, reaped.user + reaped.system);
        const Nanoseconds user = std::min(total - in_cgroup.system, std::max(in_cgroup.user, reaped.user));
        return std::optional(CpuTime{user, total - user});
    };
}

void start(Recorder& recorder) {
    recorder.begin_recording();
    recorder.set_sampling(true);
    notice("Profiler started");
}

/// The session directory, locked; or the stream.
class ForegroundOutput {
public:
    explicit ForegroundOutput(const ForegroundOptions& options) : options_(&options) {
        if (!options.stream) {
            folder_.emplace(options.session_dir, options.group, true).check_access();
        }
    }

    [[nodiscard]] Destination destination() const {
        return folder_ ? Destination(*folder_) : Destination(options_->stream);
    }

    void open_session(Recorder& recorder) const {
        if (folder_ && !options_->append) {
            folder_->make_current_previous();
        }
        recorder.open_session();
    }

    [[nodiscard]] bool is_lost() const { return options_->stream && options_->stream->is_broken(); }

    void note(const Signal& signal) const {
        if (options_->stream &&
            std::ranges::count(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT}, signal.number) != 0) {
            options_->stream->expect_end();
        }
    }

    /// For a recording with no command, which any of its signals ends.
    [[nodiscard]] bool must_end(const SignalQueue& signals) const {
        const std::optional<Signal> signal = signals.take();
        if (signal) {
            note(*signal);
        }
        return signal || is_lost();
    }

    void finish(Recorder& recorder) const {
        recorder.set_sampling(false);
        const RecordingTotals totals = recorder.end_recording();
        report_closing(totals, recorder.driver().warnings,
                       folder_ ? folder_->folder().path() : options_->stream->name(),
                       options_->recorder.capture.is_lossless());
        if (!totals.write_error.empty()) {
            throw Error(totals.write_error, totals.write_cure);
        }
    }

private:
    const ForegroundOptions* options_;
    std::optional<SessionDir> folder_;
};

void record_until_exit(Recorder& recorder, ChildProcess& child, const SignalQueue& signals,
                       const ForegroundOutput& output) {
    std::array<pollfd, 2> waiting{{{recorder.ready_fd(), POLLIN}, {signals.fd(), POLLIN}}};
    bool has_told = false;
    while (!child.reap(false)) {
        poll(waiting.data(), waiting.size(), recorder.poll_timeout());
        recorder.work();
        if (output.is_lost() && !std::exchange(has_told, true)) {
            notice("the stream can no longer be written; the command runs on, and its samples are lost");
        }
        while (const std::optional<Signal> signal = signals.take()) {
            output.note(*signal);
            if (signal->number != SIGCHLD && !signal->from_terminal) {
                kill(child.pid(), signal->number);
            }
        }
    }
}

}  // namespace

int profile_command(const ForegroundOptions& options, const Arguments& command) {
    reserve_standard_descriptors();
    std::optional<CommandCgroup> cgroup;  // Outlives the child, which may never be released.
    ChildProcess child(command);
    const SignalQueue signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
    const ForegroundOutput output(options);
    std::future<KernelSpace> kernel = Recorder::prepare_process(options.recorder);

    Target target{.scope = Scope::command,
                  .description = command.front(),
                  .pids = {static_cast<std::uint32_t>(child.pid())}};
    const std::string why_per_task = give_cgroup(child.pid(), cgroup);
    if (cgroup) {
        target.cgroup_fd = cgroup->cgroup().fd.get();
        target.cgroup_name = cgroup->cgroup().name;
    } else if (options.recorder.capture.is_lossless()) {
        throw Error("--on-overflow=block cannot pause the command " + why_per_task,
                    "Run as root with a writable cgroup v2 tree, or use --on-overflow=drop.");
    } else {
        target.list_tasks = [tids = target.pids] { return tids; };
    }
    Recorder recorder(options.recorder, target, output.destination(), command_cpu_meter(target, child),
                      std::move(kernel));
    announce(recorder.driver());
    if (!cgroup) {
        notice(why_per_task + ", events are per task: one that runs for less than a period gets no sample");
    }
    recorder.expect_command(command);
    start(recorder);

    if (const int reason = child.release(); reason != 0) {
        return report_failed_exec(child, command.front(), reason);
    }
    try {
        output.open_session(recorder);
        record_until_exit(recorder, child, signals, output);
        if (const int status = child.wait_status(); WIFSIGNALED(status)) {
            notice(fmt::format("{} was killed by signal {} ({})", command.front(), WTERMSIG(status),
                               strsignal(WTERMSIG(status))));
        }
        recorder.note_exit_status(child.wait_status());
        output.finish(recorder);
    } catch (const Error& error) {
        // The command has started, and a fault of ours is no reason to end it or to leave it behind.
        recorder.stop_pausing();
        report_error(error);
        child.reap(true);
        return std::max(child.exit_status(), 1);
    }
    return child.exit_status();
}

int profile_processes(const ForegroundOptions& options, const std::vector<std::uint32_t>& pids) {
    reserve_standard_descriptors();
    const SignalQueue signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    AttachedProcesses processes(pids);
    const ForegroundOutput output(options);
    Recorder recorder(options.recorder, processes.target(), output.destination(), processes.cpu_meter());
    announce(recorder.driver());
    start(recorder);
    output.open_session(recorder);
    for (int process = processes.next_to_end(); process >= 0 && !output.must_end(signals);
         process = processes.next_to_end()) {
        std::array<pollfd, 3> waiting{
            {{recorder.ready_fd(), POLLIN}, {signals.fd(), POLLIN}, {process, POLLIN}}};
        poll(waiting.data(), waiting.size(), recorder.poll_timeout());
        recorder.work();
    }
    output.finish(recorder);
    return 0;
}

int profile_machine(const ForegroundOptions& options) {
    reserve_standard_descriptors();
    const SignalQueue signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    const Target target;
    if (!may_sample_cpus()) {
        throw perf_refusal("an event", 0, target, errno);
    }
    const ForegroundOutput output(options);
    Recorder recorder(options.recorder, target, output.destination(), cpu_meter_for(target));
    announce(recorder.driver());
    notice(fmt::format("press Ctrl-C, or run 'kill -INT {}', to stop", getpid()));
    start(recorder);
    output.open_session(recorder);
    while (!output.must_end(signals)) {
        std::array<pollfd, 2> waiting{{{recorder.ready_fd(), POLLIN}, {signals.fd(), POLLIN}}};
        poll(waiting.data(), waiting.size(), recorder.poll_timeout());
        recorder.work();
    }
    output.finish(recorder);
    return 0;
}

}  // namespace op
