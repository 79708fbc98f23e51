#include "daemon/control/foreground.h"

#include "daemon/control/child_process.h"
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

bool may_sample_cpus() {
    const perf_event_attr probe{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
    return static_cast<bool>(open_perf_event(probe, -1, std::max(sched_getcpu(), 0)));
}

/// Returns why not, if the command cannot have a cgroup to be sampled in.
std::string give_cgroup(int pid, std::optional<CommandCgroup>& cgroup) {
    if (!may_sample_cpus()) {
        return "without root";
    }
    try {
        if (!perf_uses_cgroup_v2()) {
            throw Error("perf_event is tied to a cgroup v1 tree");
        }
        cgroup.emplace(pid);
        return {};
    } catch (const Error& error) {
        return fmt::format("without a cgroup ({})", error.what());
    }
}

/// The cgroup misses a process that leaves it, and wait4() one that nobody waits for.
CpuMeter command_cpu_meter(const Target& target, const ChildProcess& child) {
    return [cgroup_meter = cpu_meter_for(target), &child] {
        const CpuTime in_cgroup = cgroup_meter().value_or(CpuTime{});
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

void report_ending(const std::string& program, int wait_status, const RecordingTotals& totals,
                   const std::vector<Warning>& announced, const SessionDir& folder) {
    if (WIFSIGNALED(wait_status)) {
        notice(fmt::format("{} was killed by signal {} ({})", program, WTERMSIG(wait_status),
                           strsignal(WTERMSIG(wait_status))));
    }
    if (!totals.write_error.empty()) {
        notice(totals.write_error);
    }
    for (const Warning& warning : totals.warnings) {
        if (std::ranges::find(announced, warning) == announced.end()) {
            notice(warning.message);
        }
    }
    std::fputs("Profiling done.\n", stderr);
    notice(fmt::format("{} samples in {}, {} lost", totals.samples, folder.folder().path(),
                       totals.counters.total(counter_group::lost)));
}

}  // namespace

int profile_command(const ForegroundOptions& options, const Arguments& command) {
    reserve_standard_descriptors();
    std::optional<CommandCgroup> cgroup;  // Outlives the child, which may never be released.
    ChildProcess child(command);
    const SignalQueue signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
    const SessionDir folder(options.session_dir);
    folder.check_access();

    Target target{.scope = Scope::command,
                  .description = command.front(),
                  .pids = {static_cast<std::uint32_t>(child.pid())}};
    const std::string why_per_task = give_cgroup(child.pid(), cgroup);
    if (cgroup) {
        target.cgroup_fd = cgroup->cgroup().fd.get();
        target.cgroup_name = cgroup->cgroup().name;
    } else {
        target.tids = {child.pid()};
    }
    Recorder recorder(options.recorder, target, folder.image_store(), command_cpu_meter(target, child));
    announce(recorder.driver());
    if (!cgroup) {
        notice(why_per_task + ", events are per task: one that runs for less than a period gets no sample");
    }
    recorder.begin_recording();
    recorder.set_sampling(true);
    notice("Profiler started");

    if (const int reason = child.release(); reason != 0) {
        child.reap(true);
        report_error(os_error("cannot run " + command.front(), reason,
                              reason == ENOENT
                                  ? "Check its name and PATH; write ./NAME for a program in this folder."
                                  : "Check that it is a program, and that you may execute it."));
        return reason == ENOENT ? 127 : 126;
    }
    try {
        if (!options.append) {
            folder.make_current_previous();
        }
        recorder.write_to(folder.current());
        record_until_exit(recorder, child, signals);
        recorder.set_sampling(false);
        report_ending(command.front(), child.wait_status(), recorder.end_recording(),
                      recorder.driver().warnings, folder);
    } catch (const Error& error) {
        // The command has started, and a fault of ours is no reason to end it or to leave it behind.
        report_error(error);
        child.reap(true);
        return std::max(child.exit_status(), 1);
    }
    return child.exit_status();
}

}  // namespace op
