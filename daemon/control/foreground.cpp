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

#include <fmt/core.h>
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

void record_until_exit(Recorder& recorder, ChildProcess& child, const SignalQueue& signals) {
    std::array<pollfd, 2> waiting{{{recorder.ready_fd(), POLLIN}, {signals.fd(), POLLIN}}};
    while (!child.reap(false)) {
        poll(waiting.data(), waiting.size(), -1);
        recorder.work();
        while (const std::optional<Signal> signal = signals.take()) {
            if (signal->number != SIGCHLD && !signal->from_terminal) {
                kill(child.pid(), signal->number);
            }
        }
    }
}

void start(Recorder& recorder) {
    recorder.begin_recording();
    recorder.set_sampling(true);
    notice("Profiler started");
}

void open_session(Recorder& recorder, const SessionDir& folder, bool append) {
    if (!append) {
        folder.make_current_previous();
    }
    recorder.write_to(folder.current());
}

void finish(Recorder& recorder, const SessionDir& folder, bool is_lossless = false) {
    recorder.set_sampling(false);
    report_closing(recorder.end_recording(), recorder.driver().warnings, folder.folder().path(), is_lossless);
}

}  // namespace

int profile_command(const ForegroundOptions& options, const Arguments& command) {
    reserve_standard_descriptors();
    std::optional<CommandCgroup> cgroup;  // Outlives the child, which may never be released.
    ChildProcess child(command);
    const SignalQueue signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
    const SessionDir folder(options.session_dir, options.group, true);
    folder.check_access();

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
    Recorder recorder(options.recorder, target, folder.image_store(), command_cpu_meter(target, child));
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
        open_session(recorder, folder, options.append);
        record_until_exit(recorder, child, signals);
        if (const int status = child.wait_status(); WIFSIGNALED(status)) {
            notice(fmt::format("{} was killed by signal {} ({})", command.front(), WTERMSIG(status),
                               strsignal(WTERMSIG(status))));
        }
        recorder.note_exit_status(child.wait_status());
        finish(recorder, folder, options.recorder.capture.is_lossless());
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
    const SessionDir folder(options.session_dir, options.group, true);
    folder.check_access();
    Recorder recorder(options.recorder, processes.target(), folder.image_store(), processes.cpu_meter());
    announce(recorder.driver());
    start(recorder);
    open_session(recorder, folder, options.append);
    for (int process = processes.next_to_end(); process >= 0 && !signals.take();
         process = processes.next_to_end()) {
        std::array<pollfd, 3> waiting{
            {{recorder.ready_fd(), POLLIN}, {signals.fd(), POLLIN}, {process, POLLIN}}};
        poll(waiting.data(), waiting.size(), -1);
        recorder.work();
    }
    finish(recorder, folder);
    return 0;
}

int profile_machine(const ForegroundOptions& options) {
    reserve_standard_descriptors();
    const SignalQueue signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    const Target target;
    if (!may_sample_cpus()) {
        throw perf_refusal("an event", 0, target, errno);
    }
    const SessionDir folder(options.session_dir, options.group, true);
    folder.check_access();
    Recorder recorder(options.recorder, target, folder.image_store(), cpu_meter_for(target));
    announce(recorder.driver());
    notice(fmt::format("press Ctrl-C, or run 'kill -INT {}', to stop", getpid()));
    start(recorder);
    open_session(recorder, folder, options.append);
    while (!signals.take()) {
        std::array<pollfd, 2> waiting{{{recorder.ready_fd(), POLLIN}, {signals.fd(), POLLIN}}};
        poll(waiting.data(), waiting.size(), -1);
        recorder.work();
    }
    finish(recorder, folder);
    return 0;
}

}  // namespace op
