// Follows tasks and their address spaces through the ordered stream of changes.
#pragma once

#include "daemon/host/host.h"
#include "daemon/records/target.h"
#include "daemon/tasks/remembered_tasks.h"
#include "daemon/tasks/resolved_change.h"
#include "daemon/tasks/stale_mappings.h"
#include "daemon/tasks/task_journal.h"
#include "daemon/tasks/task_table.h"
#include "libop/format/recording.h"

namespace op {

struct TrackerOptions {
    bool has_task_details = false;  ///< See DriverInfo.
    bool per_task = false;          ///< Events follow tasks, so an exec can end the sampling.
    Scope scope = Scope::machine;
    std::string cgroup;  ///< The one being sampled, if any.
    bool command_lines = false;
    /// The records are from a file of perf's, so /proc cannot make up for any. Tasks are then kept and named
    /// as `perf report` does.
    bool is_imported = false;
};

class TaskTracker {
public:
    TaskTracker(TrackerOptions options, Host& host);

    /// Takes on processes that were already running. Call it once, after the driver has been opened.
    void adopt(const std::vector<std::uint32_t>& pids);
    /// That process is about to exec the command, whose line is given if those are being recorded.
    void mark_launcher(std::uint32_t pid, std::string command_line);
    /// From whoever reaped it, for a driver whose records have no exit status.
    void note_exit_status(std::uint32_t pid, std::uint32_t wait_status);

    void apply(const ResolvedChange& change, Upcoming upcoming);

    /// The task that a sample belongs to, in the journal and with its mappings up to date; or null.
    [[nodiscard]] LiveTask* task_of(const Sample& sample, Upcoming upcoming);

    /// The latest with that tid, living or just exited; or null.
    [[nodiscard]] LiveTask* find_task(std::uint32_t tid) const { return tasks_.find(tid); }

    /// A task runs on after its exit is reported. With --wall, its life ends here.
    void note_last_switch(const LiveTask& task, Nanoseconds time);

    /// Stands for the interrupts and softirqs of idle CPUs. Its pid is 0.
    [[nodiscard]] LiveTask& interrupt_task();

    /// Whether that process is living, or has only just exited.
    [[nodiscard]] bool is_tracked(std::uint32_t pid) const;
    [[nodiscard]] bool is_tracked(const Sample& sample) const;
    /// The leader of each living process, oldest first.
    [[nodiscard]] std::vector<const LiveTask*> living_processes() const { return tasks_.leaders(); }

    /// Of the living processes, each with one of its living tasks.
    void for_each_mapping(const std::function<void(TaskRef, const Mapping&)>& visit) const;

    /// For the sample just given to task_of(): looks in /proc for the mapping at an address that has none.
    void add_unreported_mapping(LiveTask& task, RuntimeAddress address);

    /// Whether records that are missing may be why that sample's mapping is unknown.
    [[nodiscard]] bool may_have_lost_mappings(const LiveProcess& process) const;

    void begin_recording(Nanoseconds origin);
    void set_profiling(bool on);
    /// Each task gets a new context at its next sample.
    RememberedTasks forget_contexts();
    void forget_exited(Nanoseconds now);

    [[nodiscard]] JournalPage take_journal() { return journal_.take_page(); }
    /// Warnings that have arisen since the last call.
    [[nodiscard]] std::vector<Warning> take_warnings() { return std::exchange(warnings_, {}); }

private:
    void on(const RecordsLost& lost);
    void on(const TaskCreated& created);
    void on(const TaskRenamed& renamed);
    void on(const ExecBegan& exec);
    void on(const ExecFinished& exec);
    void on(const TaskExited& exit);
    void on(const TaskLeftPerf& left);
    void on(const MappingOpened& mapped);
    void on(const TaskList& census);
    void on(const CommandLineRead& /*line*/) {}  // Its exec has looked ahead for it.

    [[nodiscard]] std::shared_ptr<LiveProcess> child_process(const TaskCreated& created,
                                                             const LiveTask* creator);
    LiveTask& add_task(const TaskStart& start, std::shared_ptr<LiveProcess> process);
    void end_task(LiveTask& task, TaskExit exit, std::optional<std::uint16_t> cpu = {});
    void move_to_cgroup(LiveTask& task, CgroupId cgroup);
    LiveTask& begin_exec(std::uint32_t pid, const std::string& comm);
    void finish_exec(LiveTask& task);
    void describe_profiled_tasks();
    [[nodiscard]] bool has_lost_records() const { return lost_until_ != 0; }

    // In task_recovery.cpp: for what the records did not report.
    [[nodiscard]] LiveTask* find_live(TaskRef ref) const;
    [[nodiscard]] std::string name_of_unknown(std::uint32_t tid) const;
    LiveTask* discover(TaskRef ref);
    LiveTask& find_or_create(TaskRef ref);
    void add_snapshot(const ProcessSnapshot& snapshot, bool inferred);
    /// Returns the task that now has its ids: another, if they were reused while records were being lost.
    LiveTask* reread(LiveTask& task);
    void adopt_missed_processes(const TaskList& census);
    void load_mappings(LiveProcess& process, const ProcessSnapshot& snapshot) const;
    [[nodiscard]] bool is_in_scope(const ProcessSnapshot& snapshot) const;
    [[nodiscard]] std::optional<ProcessSnapshot> read_process(std::uint32_t pid) const;
    /// Takes out what the upcoming changes show to be later than the record being handled.
    [[nodiscard]] std::optional<ProcessSnapshot> without_later_changes(
        std::optional<ProcessSnapshot> snapshot) const;

    TrackerOptions options_;
    Host* host_;
    TaskTable tasks_;
    TaskJournal journal_;
    StaleMappings stale_mappings_;
    std::vector<Warning> warnings_;
    std::string launched_command_line_;
    Nanoseconds adopted_at_ = 0;
    Nanoseconds lost_until_ = 0;

    // Where in the stream the record being handled lies.
    Nanoseconds now_ = 0;
    Upcoming upcoming_;
};

}  // namespace op
