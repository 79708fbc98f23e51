// The part of TaskTracker that fills in from /proc what the records did not report.
//
// /proc shows the present, while the tracker is some milliseconds behind. So what is read there is
// used only where the records in between show that it has not changed.
#include "daemon/system/cgroup_tree.h"
#include "daemon/tasks/task_tracker.h"

#include <algorithm>

namespace op {
namespace {

/// So that a parent is known before its children.
void sort_by_birth(std::vector<ProcessSnapshot>& processes) {
    std::ranges::sort(processes, {}, [](const ProcessSnapshot& process) {
        return std::pair(process.threads.front().born, process.pid);
    });
}

}  // namespace

LiveTask* TaskTracker::find_live(TaskRef ref) const {
    LiveTask* task = tasks_.find(ref.tid);
    return task != nullptr && !task->exited && task->process->pid == ref.pid ? task : nullptr;
}

std::string TaskTracker::name_of_unknown(std::uint32_t tid) const {
    return options_.is_imported ? ":" + std::to_string(tid) : "[unknown]";
}

bool TaskTracker::is_in_scope(const ProcessSnapshot& snapshot) const {
    return options_.cgroup.empty() || is_within_cgroup(snapshot.threads.front().cgroup, options_.cgroup);
}

std::optional<ProcessSnapshot> TaskTracker::read_process(std::uint32_t pid) const {
    std::optional<ProcessSnapshot> snapshot = host_->read_process(pid);
    if (snapshot && options_.command_lines && is_in_scope(*snapshot)) {
        snapshot->command_line = host_->read_command_line(pid);
    }
    return snapshot;
}

void TaskTracker::adopt(const std::vector<std::uint32_t>& pids) {
    std::vector<ProcessSnapshot> processes;
    for (const std::uint32_t pid : pids) {
        if (std::optional<ProcessSnapshot> snapshot = read_process(pid)) {
            processes.push_back(std::move(*snapshot));
        } else if (host_->is_hung(pid)) {  // Its samples must count, and it is read again at the first.
            find_or_create({pid, pid});
        }
    }
    sort_by_birth(processes);
    for (const ProcessSnapshot& process : processes) {
        add_snapshot(process, false);
        adopted_at_ = std::max(adopted_at_, process.time);
    }
}

void TaskTracker::add_snapshot(const ProcessSnapshot& snapshot, bool inferred) {
    const LiveTask* leader = tasks_.find_process(snapshot.pid);
    const bool is_known = leader != nullptr;
    const auto process =
        is_known ? leader->process : std::make_shared<LiveProcess>(LiveProcess{.pid = snapshot.pid});
    if (!is_known) {
        process->executable = snapshot.executable;
        process->command_line = snapshot.command_line;
        load_mappings(*process, snapshot);
    }
    const auto is_announced = [this](std::uint32_t tid) {
        return std::ranges::any_of(upcoming_, [&](const ResolvedChange& change) {
            const auto* created = std::get_if<TaskCreated>(&change.what);
            return created != nullptr && created->task.tid == tid;
        });
    };
    std::vector<LiveTask*> added;
    for (const ThreadSnapshot& thread : snapshot.threads) {
        const LiveTask* known = tasks_.find(thread.tid);
        if ((known != nullptr && known->process == process) || is_announced(thread.tid)) {
            continue;
        }
        const bool is_leader = thread.tid == snapshot.pid;
        LiveTask& task = add_task({.kind = is_leader ? TaskKind::unknown : TaskKind::clone,
                                   .tid = thread.tid,
                                   .time = now_,
                                   .comm = thread.comm,
                                   .kernel_thread = snapshot.kernel_thread,
                                   .inferred = inferred,
                                   .born = thread.born},
                                  process);
        if (const std::uint32_t creator = is_leader ? snapshot.parent_pid : snapshot.pid; creator != 0) {
            task.creator = tasks_.share(creator);
        }
        task.cgroup = thread.cgroup;
        added.push_back(&task);
    }
    if (!is_known && snapshot.threads.front().exited && !added.empty() &&
        added.front()->tid == snapshot.pid) {
        tasks_.mark_exited(*added.front(), now_, std::nullopt);
    }
    for (LiveTask* task : added) {
        journal_.describe_if_profiled(*task);
    }
}

std::optional<ProcessSnapshot> TaskTracker::without_later_changes(
    std::optional<ProcessSnapshot> snapshot) const {
    for (auto change = upcoming_.begin(); snapshot && change != upcoming_.end(); ++change) {
        const auto* created = std::get_if<TaskCreated>(&change->what);
        const auto* exec = std::get_if<ExecBegan>(&change->what);
        const auto* mapped = std::get_if<MappingOpened>(&change->what);
        const std::uint32_t pid = snapshot->pid;
        if (created != nullptr && created->task.tid == pid) {
            return std::nullopt;
        }
        if (exec != nullptr && exec->pid == pid) {
            snapshot->mappings.clear();
            snapshot->executable.clear();
            snapshot->command_line.clear();
        } else if (mapped != nullptr && mapped->task.pid == pid) {
            std::erase_if(snapshot->mappings, [&](const CodeMapped& read) {
                return read.start < mapped->mapping.end && mapped->mapping.start < read.end;
            });
        }
    }
    return snapshot;
}

LiveTask* TaskTracker::discover(TaskRef ref) {
    if (ref.tid == 0) {
        return nullptr;
    }
    if (const std::optional<ProcessSnapshot> snapshot = without_later_changes(read_process(ref.pid))) {
        add_snapshot(*snapshot, true);
    }
    return find_live(ref);
}

LiveTask& TaskTracker::find_or_create(TaskRef ref) {
    LiveTask* task = find_live(ref);
    task = task != nullptr ? task : discover(ref);
    if (task != nullptr) {
        return *task;
    }
    const bool is_thread = ref.tid != ref.pid;
    if (options_.is_imported && is_thread && ref.pid != 0 && tasks_.find_process(ref.pid) == nullptr) {
        find_or_create({ref.pid, ref.pid});  // So that its other threads share its mappings.
    }
    const LiveTask* leader = tasks_.find_process(ref.pid);
    const bool joins = is_thread && leader != nullptr;
    return add_task({.kind = is_thread ? TaskKind::clone : TaskKind::unknown,
                     .tid = ref.tid,
                     .time = now_,
                     .comm = name_of_unknown(ref.tid),
                     .inferred = true},
                    joins ? leader->process : std::make_shared<LiveProcess>(LiveProcess{.pid = ref.pid}));
}

void TaskTracker::load_mappings(LiveProcess& process, const ProcessSnapshot& snapshot) const {
    AddressSpace space;
    // Few processes outside the cgroup will ever be sampled, so their files are left alone until then.
    for (Mapping& read : host_->open_mappings(snapshot, !is_in_scope(snapshot))) {
        // One that was there before records were lost, and still is, held in between too.
        const Mapping* old = process.space->find(read.start);
        const bool is_same = old != nullptr && old->image->info.path == read.image->info.path &&
                             old->image->info.stamp == read.image->info.stamp &&
                             old->offset_of(read.start) == read.offset;
        read.since = is_same ? old->since : lost_until_;
        read.runtime = is_same ? old->runtime : nullptr;
        space.add(std::move(read));
    }
    // A vfork child whose exec was missed must leave its parent's mappings alone.
    if (process.space.use_count() > 1 && snapshot.executable != process.executable) {
        process.leave_space();
    }
    *process.space = std::move(space);
    process.complete_at = snapshot.time;
    process.lost_mappings = false;
}

LiveTask* TaskTracker::reread(LiveTask& task) {
    LiveProcess& process = *task.process;
    const std::optional<ProcessSnapshot> snapshot = without_later_changes(read_process(process.pid));
    if (!snapshot || snapshot->mappings.empty()) {
        if (may_have_lost_mappings(process)) {
            process.leave_space();
            process.lost_mappings = true;
        }
        process.complete_at = std::max(now_, lost_until_);
        return &task;
    }
    constexpr Nanoseconds clock_error = 50 * millisecond;
    if (has_lost_records() && process.born != 0 &&
        snapshot->threads.front().born > process.born + clock_error) {
        const TaskRef ids{process.pid, task.tid};
        for (LiveTask* thread : tasks_.live_threads_of(process)) {
            end_task(*thread, {.inferred = true});
        }
        add_snapshot(*snapshot, true);
        return find_live(ids);
    }
    load_mappings(process, *snapshot);
    const bool is_new_program = snapshot->executable != process.executable;
    process.executable = snapshot->executable;
    for (const ThreadSnapshot& thread : snapshot->threads) {
        on(TaskRenamed{{process.pid, thread.tid}, thread.comm});
        if (LiveTask* live = find_live({process.pid, thread.tid}); live != nullptr && is_new_program) {
            live->context = ContextId::none;
        }
    }
    return &task;
}

void TaskTracker::add_unreported_mapping(LiveTask& task, RuntimeAddress address) {
    LiveProcess& process = *task.process;
    if (now_ < process.next_maps_read) {
        return;
    }
    // Each thread's stack adds to the time that the read takes.
    process.next_maps_read = now_ + 200 * millisecond + process.live_threads * millisecond;
    ProcessSnapshot snapshot =
        without_later_changes(host_->read_mappings({process.pid, task.tid})).value_or(ProcessSnapshot{});
    std::erase_if(snapshot.mappings, [&](const CodeMapped& read) {
        return address < read.start || read.end <= address || snapshot.executable != process.executable;
    });
    for (Mapping& read : host_->open_mappings(snapshot, false)) {
        read.since = std::max(now_, lost_until_);
        process.space->add(std::move(read));
    }
}

void TaskTracker::adopt_missed_processes(const TaskList& census) {
    std::vector<ProcessSnapshot> missed;
    std::uint32_t last_read = 0;
    for (const TaskRef ref : census.tasks) {
        const LiveTask* known = tasks_.find(ref.tid);  // In a storm, its tid may have been another's.
        if ((known == nullptr || known->process->pid != ref.pid) &&
            std::exchange(last_read, ref.pid) != ref.pid) {
            if (std::optional<ProcessSnapshot> snapshot = without_later_changes(read_process(ref.pid))) {
                missed.push_back(std::move(*snapshot));
            }
        }
    }
    sort_by_birth(missed);
    for (const ProcessSnapshot& snapshot : missed) {
        const ThreadSnapshot& leader = snapshot.threads.front();
        const bool is_new_child =
            tasks_.find_process(snapshot.parent_pid) != nullptr && leader.born >= boot_time_of(adopted_at_);
        if (!is_family(options_.scope) || is_new_child || tasks_.find_process(snapshot.pid) != nullptr) {
            add_snapshot(snapshot, true);
        }
    }
}

void TaskTracker::on(const TaskList& census) {
    std::vector<std::uint32_t> listed(census.tasks.size());
    std::ranges::transform(census.tasks, listed.begin(), &TaskRef::tid);
    std::ranges::sort(listed);
    for (LiveTask* task : listed.empty() ? std::vector<LiveTask*>{} : tasks_.all()) {
        if (!task->exited && task->tid != 0 && task->start.time < census.since &&
            !std::ranges::binary_search(listed, task->tid)) {
            end_task(*task, {.inferred = true});
        }
    }
    adopt_missed_processes(census);
}

}  // namespace op
