#include "daemon/count/count_run.h"

#include "daemon/count/count_report.h"
#include "daemon/count/count_summary.h"
#include "daemon/perf/perf_refusal.h"
#include "daemon/process/attached_processes.h"
#include "daemon/process/child_process.h"
#include "daemon/process/signal_relay.h"
#include "daemon/recorder/recorder_loop.h"
#include "daemon/system/online_cpus.h"
#include "daemon/system/proc_scan.h"
#include "libop/base/file_io.h"
#include "libop/base/quantity.h"
#include "libop/base/text.h"
#include "libop/events/machine.h"

#include <boost/filesystem/operations.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <map>

namespace op {
namespace {

/// EVENT[:mask[:k:u]], with only the parts that were typed.
std::string label_for(std::string_view typed, const PlannedEvent& event) {
    const std::vector<std::string_view> fields = split(typed, ':');
    std::string label = event.info.name;
    if (fields.size() > 1 && !event.is_substitute) {
        label += fmt::format(":{}", trim(fields[1]).empty() ? "0" : trim(fields[1]));
        label += fields.size() > 2 ? fmt::format(":{:d}:{:d}", event.info.kernel, event.info.user) : "";
    }
    return label;
}

void restrict_to_user_space(EventPlan& plan, const Target& target) {
    if (!may_count_user_space()) {
        throw counting_error("events", target, errno);
    }
    const std::string why =
        fmt::format("kernel.perf_event_paranoid is {}", kernel_setting("perf_event_paranoid").value_or(2));
    std::vector<std::string> narrowed;
    for (PlannedEvent& event : plan.events) {
        if (!event.info.user || event.type.is_kernel_only()) {
            throw Error(fmt::format("no permission to count {} in the kernel: {}", event.info.name, why),
                        "Run as root, or change the setting: sysctl kernel.perf_event_paranoid=1");
        }
        if (std::exchange(event.info.kernel, false) && !event.is_clock()) {  // Clocks ignore this.
            narrowed.push_back(event.info.name);
        }
    }
    if (!narrowed.empty()) {
        plan.notices.push_back(
            fmt::format("only user space is counted for {}, as {}; run as root to count the kernel too",
                        join(narrowed, ", "), why));
    }
}

class CountRun {
public:
    CountRun(const CountOptions& options, Target target) : options_(options), target_(std::move(target)) {
        const PmuCapabilities machine = probe_counters(CounterUse::counting);
        const bool is_user_only = target_.per_task() && !may_sample_kernel();
        if (options.summary) {
            summary_ = plan_summary(machine, !is_user_only);
        }
        const std::vector<std::string>& events = summary_ ? summary_->events : options.events;
        std::vector<EventSpec> specs;
        std::ranges::transform(events, std::back_inserter(specs), parse_counted_event_spec);
        plan_ = plan_counting(specs, machine);
        if (is_user_only) {
            restrict_to_user_space(plan_, target_);
        }
        layout_ = {.subject = target_.description, .brief = options.brief};
        if (options.separate) {
            layout_.separated_by = target_.per_task() ? "Thread" : "CPU";
        }
        for (std::size_t index = 0; index < plan_.events.size(); ++index) {
            layout_.labels.push_back(label_for(specs.empty() ? "" : events[index], plan_.events[index]));
        }
        raise_open_file_limit();
    }

    EventCounters& open(const std::vector<std::uint32_t>& numbers, bool inherit) {
        return counters_.emplace(plan_.events, numbers, target_, inherit);
    }

    void note_exit(CpuTime charged) { charged_ = charged; }

    /// The output file is truncated only here, when nothing else can fail.
    void start() {
        if (!options_.output_file.empty()) {
            file_.reset(::open(options_.output_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
            if (!file_) {
                throw os_error("cannot write to " + options_.output_file);
            }
        }
        std::ranges::for_each(plan_.notices, notice);
        if (options_.verbose) {
            describe_events();
        }
        if (target_.scope != Scope::command) {
            counters().start();
        }
        started_ = monotonic_now();
    }

    /// Prints each interval until `step` returns nothing, which it does when the target has ended.
    void count(const std::function<std::optional<WakeOn>()>& step) {
        std::uint64_t rounds = 0;
        Nanoseconds due = options_.interval != 0 ? started_ + options_.interval : UINT64_MAX;
        while (const std::optional<WakeOn> wake = step()) {
            const Nanoseconds now = monotonic_now();
            if (now >= due) {
                print();
                if (++rounds == options_.rounds) {
                    return;
                }
                // Skip intervals that passed while ocount was stopped or its output was blocked.
                due += ((now - due) / options_.interval + 1) * options_.interval;
                continue;
            }
            const Nanoseconds wait = std::min(due - now, wake->timeout);
            const timespec timeout{static_cast<time_t>(wait / second), static_cast<long>(wait % second)};
            std::array<pollfd, 2> waiting{{{wake->signal_fd, POLLIN}, {wake->other_fd, POLLIN}}};
            ppoll(waiting.data(), waiting.size(), &timeout, nullptr);
        }
        print();
    }

    /// The same for a target that ocount did not start, where a signal ends the count too.
    void count_until_stopped(const SignalQueue& signals, const std::function<std::optional<WakeOn>()>& step) {
        start();
        if (options_.rounds == 0) {
            notice("counting; SIGINT (Ctrl-C) ends it");
        }
        count([&] { return signals.take() ? std::nullopt : step(); });
    }

private:
    EventCounters& counters() { return counters_.value(); }  // NOLINT(bugprone-unchecked-optional-access)

    void describe_events() const {
        for (const PlannedEvent& event : plan_.events) {
            for (const PerfCode& code : event.type.codes) {
                notice(fmt::format("{}: type {}, config {:#x}, config1 {:#x}, kernel {:d}, user {:d}{}",
                                   event.info.name, code.type, code.config, code.config1, event.info.kernel,
                                   event.info.user, code.kind.empty() ? "" : ", on " + code.kind));
            }
        }
    }

    void print() {
        const Nanoseconds duration = monotonic_now() - started_;
        const std::vector<SubjectCounts> counts = counters().take();
        const std::vector<CounterReading> sums = summed(counts);
        for (std::size_t index = 0; index < sums.size(); ++index) {
            const std::string& label = layout_.labels[index];
            if (sums[index].enabled != 0 && sums[index].running == 0) {
                notice(label +
                       " never got a counter, so its 0 says nothing; count fewer events, or for longer");
            }
            if (options_.verbose) {
                notice(fmt::format("{}: enabled for {} ns, counted for {} ns", label, sums[index].enabled,
                                   sums[index].running));
            }
        }
        const auto end = options_.interval != 0 ? std::optional(wall_clock_now()) : std::nullopt;
        write_all(file_ ? file_.get() : STDOUT_FILENO,
                  summary_ ? format_summary(*summary_, layout_.subject, sums, {duration, charged_})
                           : format_counts(layout_, counts, duration, end),
                  file_ ? options_.output_file : "standard output");
    }

    const CountOptions& options_;
    Target target_;
    EventPlan plan_;
    CountLayout layout_;
    std::optional<SummaryPlan> summary_;
    std::optional<CpuTime> charged_;
    std::optional<EventCounters> counters_;
    UniqueFd file_;
    Nanoseconds started_ = 0;
};

Target tasks_target(Scope scope, std::string description, const std::vector<std::uint32_t>& tids) {
    return {.scope = scope, .description = std::move(description), .list_tasks = [tids] { return tids; }};
}

std::string describe_list(std::string_view one, std::string_view many,
                          const std::vector<std::uint32_t>& numbers) {
    return fmt::format("{} {}", numbers.size() == 1 ? one : many, fmt::join(numbers, ","));
}

/// The full path of what execvp() would run, or `name` if there is none.
std::string program_path(const std::string& name) {
    std::string found = name;
    if (name.find('/') == std::string::npos) {
        const char* path = getenv("PATH");
        boost::system::error_code ignored;
        for (const std::string_view directory : split(path != nullptr ? path : "/bin:/usr/bin", ':')) {
            found = fmt::format("{}/{}", directory.empty() ? "." : directory, name);
            if (access(found.c_str(), X_OK) == 0 && boost::filesystem::is_regular_file(found, ignored)) {
                break;
            }
        }
    }
    boost::system::error_code error;
    const boost::filesystem::path real = boost::filesystem::canonical(found, error);
    return error ? name : real.string();
}

void warn_if_setuid(const std::string& program) {
    struct stat status{};
    if (stat(program.c_str(), &status) == 0 &&
        (((status.st_mode & S_ISUID) != 0 && status.st_uid != geteuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != getegid()))) {
        notice(program +
               " is setuid or setgid, and the kernel stops counting a task that gains rights; run "
               "ocount as the program's owner and group");
    }
}

/// The start time distinguishes a thread from a later one with the same tid. Nothing if it has exited.
std::optional<std::uint64_t> thread_start_time(std::uint32_t tid) {
    const auto stat = read_task_stat({tid, tid});
    return stat && !stat->exited ? std::optional(stat->start_ticks) : std::nullopt;
}

}  // namespace

int count_command(const CountOptions& options, const Arguments& command) {
    ChildProcess child(command);
    SignalRelay relay(child);
    const std::vector pids{static_cast<std::uint32_t>(child.pid())};
    const std::string program = program_path(command.front());
    CountRun run(options, tasks_target(Scope::command, program, pids));
    run.open(pids, true);
    warn_if_setuid(program);
    run.start();
    if (const int reason = child.release(); reason != 0) {
        return report_failed_exec(child, command.front(), reason);
    }
    try {
        run.count([&]() -> std::optional<WakeOn> {
            const WakeOn wake{.signal_fd = relay.signals().fd(), .timeout = relay.work()};
            if (!child.reap(false)) {
                return wake;
            }
            run.note_exit(child.cpu_time());
            return std::nullopt;
        });
    } catch (const std::exception& error) {
        report_error(error);
        relay.wait_for_command();
        return std::max(child.exit_status(), 1);
    }
    if (!child.reap(false)) {
        notice(fmt::format("the intervals are over; {} runs on as pid {}", command.front(), child.pid()));
    } else if (child.exit_status() != 0) {
        notice(WIFSIGNALED(child.wait_status())
                   ? fmt::format("{} was killed by signal {}", command.front(), WTERMSIG(child.wait_status()))
                   : fmt::format("{} exited with status {}", command.front(), child.exit_status()));
    }
    return child.exit_status();
}

void count_processes(const CountOptions& options, const std::vector<std::uint32_t>& pids) {
    const SignalQueue signals(termination_signals);
    for (const std::uint32_t pid : pids) {
        if (read_proc_field(fmt::format("/proc/{}/status", pid), "Tgid:").value_or(pid) != pid) {
            throw Error(fmt::format("{} is a thread, not a process", pid), "Give it to --thread-list.");
        }
    }
    AttachedProcesses processes(pids);
    Target target = processes.target();
    target.description = describe_list("process", "processes", pids);
    CountRun run(options, target);
    // A thread that starts meanwhile may inherit some counters, all or none, so start over.
    bool has_all = false;
    for (int tries = 0; !has_all && tries < 20; ++tries) {
        std::vector<std::uint32_t> tids = target.list_tasks();
        std::ranges::sort(tids);
        const EventCounters& counters = run.open(tids, true);
        if (std::ranges::none_of(tids,
                                 [&](std::uint32_t tid) { return counters.has(static_cast<int>(tid)); })) {
            throw Error(target.description + " ended before counting could begin",
                        "Have ocount start it: ocount COMMAND.");
        }
        has_all = std::ranges::all_of(
            target.list_tasks(), [&](std::uint32_t tid) { return std::ranges::binary_search(tids, tid); });
    }
    if (!has_all) {
        notice("threads were starting all the while ocount attached, and a few of those may not be counted");
    }
    run.count_until_stopped(signals, [&] {
        const int pidfd = processes.live_pidfd();
        return pidfd < 0 ? std::nullopt : std::optional(WakeOn{signals.fd(), pidfd});
    });
}

void count_threads(const CountOptions& options, const std::vector<std::uint32_t>& tids) {
    const SignalQueue signals(termination_signals);
    if (!proc_shows_our_pids()) {
        throw Error("/proc is not mounted for this pid namespace, so threads cannot be watched",
                    "Mount it: mount -t proc proc /proc.");
    }
    CountRun run(options, tasks_target(Scope::processes, describe_list("thread", "threads", tids), tids));
    const EventCounters& counters = run.open(tids, false);
    std::map<std::uint32_t, std::optional<std::uint64_t>> living;
    for (const std::uint32_t tid : tids) {
        if (!counters.has(static_cast<int>(tid))) {
            throw os_error(fmt::format("cannot attach to thread {}", tid), ESRCH,
                           "Give the id of a running thread, as listed in /proc/PID/task.");
        }
        living[tid] = thread_start_time(tid);
    }
    run.count_until_stopped(signals, [&] {
        while (!living.empty() && (!living.begin()->second ||
                                   thread_start_time(living.begin()->first) != living.begin()->second)) {
            living.erase(living.begin());
        }
        return living.empty() ? std::nullopt : std::optional(WakeOn{signals.fd(), -1, 50 * millisecond});
    });
}

void count_cpus(const CountOptions& options, const std::vector<std::uint32_t>& cpus) {
    const SignalQueue signals(termination_signals);
    const std::vector<int> online = online_cpus();
    for (const std::uint32_t cpu : cpus) {
        if (std::ranges::count(online, static_cast<int>(cpu)) == 0) {
            throw Error(fmt::format("CPU {} is not online", cpu),
                        fmt::format("Choose from: {}.", fmt::join(online, ",")));
        }
    }
    const auto chosen = [&cpus] {
        const std::vector<int> now = online_cpus();
        return cpus.empty() ? std::vector<std::uint32_t>(now.begin(), now.end()) : cpus;
    };
    CountRun run(options,
                 {.description = cpus.empty() ? "the whole system" : describe_list("CPU", "CPUs", cpus)});
    EventCounters& counters = run.open(chosen(), false);
    constexpr Nanoseconds check_interval = 200 * millisecond;
    Nanoseconds next_check = 0;
    run.count_until_stopped(signals, [&] {
        if (monotonic_now() >= next_check) {
            next_check = monotonic_now() + check_interval / 2;
            if (counters.follow_cpus(chosen())) {
                notice("a CPU has come online; up to 0.2 seconds of what first ran on it were not counted");
            }
        }
        return WakeOn{signals.fd(), -1, check_interval};
    });
}

}  // namespace op
