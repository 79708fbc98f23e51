#include "daemon/tasks/task_tracker.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>

namespace op {
namespace {

/// The next change of a kind that `matches`, among the few that come first.
template <class Kind, class Matches>
const Kind* next_change(Upcoming upcoming, Matches matches) {
    constexpr std::size_t max_searched = 512;
    for (const ResolvedChange& change : upcoming.first(std::min(upcoming.size(), max_searched))) {
        if (const auto* found = std::get_if<Kind>(&change.what); found != nullptr && matches(*found)) {
            return found;
        }
    }
    return nullptr;
}

/// Empty if its pid stood for another program by the time that /proc was read.
std::string command_line_of(const ExecBegan& exec, Upcoming upcoming) {
    for (const ResolvedChange& change : upcoming) {
        const auto* line = std::get_if<CommandLineRead>(&change.what);
        const auto* later = std::get_if<ExecBegan>(&change.what);
        const auto* created = std::get_if<TaskCreated>(&change.what);
        if (line != nullptr && line->pid == exec.pid) {
            return line->text;
        }
        if ((later != nullptr && later->pid == exec.pid) ||
            (created != nullptr && created->task.tid == exec.pid)) {
            break;
        }
    }
    return {};
}

TaskKind kind_of(const TaskCreated& created) {
    if (created.clone_flags) {
        return classify_clone(*created.clone_flags);
    }
    return created.task.pid == created.task.tid ? TaskKind::unknown : TaskKind::clone;
}

}  // namespace

TaskTracker::TaskTracker(TrackerOptions options, Host& host)
    : options_(std::move(options)), host_(&host), journal_(options_.cgroup) {}

std::shared_ptr<LiveProcess> TaskTracker::child_process(const TaskCreated& created, const LiveTask* creator) {
    auto process = std::make_shared<LiveProcess>(LiveProcess{.pid = created.task.pid});
    if (creator != nullptr) {
        const LiveProcess& parent = *creator->process;
        const bool shares_memory = created.clone_flags
                                       ? (*created.clone_flags & CLONE_VM) != 0
                                       : host_->shares_memory(created.creator, created.task.pid);
        process->space = shares_memory ? parent.space : std::make_shared<AddressSpace>(*parent.space);
        process->lender_pid = shares_memory ? parent.space_owner() : 0;
        process->program_began = shares_memory ? parent.program_began : 0;
        process->executable = parent.executable;
        process->complete_at = parent.complete_at;
        process->lost_mappings = parent.lost_mappings;
    }
    return process;
}

void TaskTracker::mark_launcher(std::uint32_t pid, std::string command_line) {
    LiveProcess& process = *find_or_create({pid, pid}).process;
    process.is_launcher = true;
    process.command_line.clear();
    launched_command_line_ = std::move(command_line);
}

void TaskTracker::note_exit_status(std::uint32_t pid, std::uint32_t wait_status) {
    if (LiveTask* task = tasks_.find(pid); task != nullptr && !options_.has_task_details) {
        journal_.add_exit(*task, {.time = task->exited ? task->last_seen : now_, .wait_status = wait_status});
    }
}

void TaskTracker::note_last_switch(const LiveTask& task, Nanoseconds time) {
    journal_.add_exit(task, {.time = time, .wait_status = task.wait_status});
}

void TaskTracker::begin_recording(Nanoseconds origin) {
    journal_.restart(origin);
    for (LiveTask* task : tasks_.all()) {
        task->start.id = task->process->first_task = TaskId::none;
        task->context = ContextId::none;
    }
    describe_profiled_tasks();
}

RememberedTasks TaskTracker::forget_contexts() {
    RememberedTasks remembered;
    for (LiveTask* task : tasks_.all()) {
        task->context = ContextId::none;
        const std::shared_ptr<LiveTask> creator = task->creator.lock();
        // One that is not in the journal yet may come to be, and would then name its creator.
        const LiveTask* named = task->in_journal() || !creator ? task : creator.get();
        remembered.ids.insert({named->start.id, task->process->first_task});
        remembered.pids.insert(task->process->pid);
    }
    return remembered;
}

void TaskTracker::set_profiling(bool on) {
    journal_.set_active(on);
    describe_profiled_tasks();
}

void TaskTracker::forget_exited(Nanoseconds now) {
    tasks_.forget_exited(now);
    stale_mappings_.drop_due(now);
}

void TaskTracker::describe_profiled_tasks() {
    for (LiveTask* task : tasks_.all()) {
        if (!task->exited) {
            journal_.describe_if_profiled(*task);
        }
    }
}

void TaskTracker::apply(const ResolvedChange& change, Upcoming upcoming) {
    now_ = change.time;
    upcoming_ = upcoming;
    std::visit([this](const auto& what) { on(what); }, change.what);
}

LiveTask* TaskTracker::task_of(const Sample& sample, Upcoming upcoming) {
    now_ = sample.time;
    upcoming_ = upcoming;
    LiveTask* task = tasks_.find(sample.task.tid);
    if (sample.task.tid == TaskRef::reaped || sample.task.pid == TaskRef::reaped) {
        task = task != nullptr && task->exited ? task : tasks_.find_reaped(sample);
    } else if (task == nullptr || task->process->pid != sample.task.pid) {
        task = options_.is_imported ? &find_or_create(sample.task) : discover(sample.task);
    } else if (task->exited && sample.mode == CpuMode::user && !options_.is_imported) {
        task = discover(sample.task);
    }
    if (task != nullptr && task->exited) {
        task->last_seen = sample.time;
    } else if (task != nullptr && (!task->process->complete_at || task->process->complete_at < lost_until_)) {
        task = reread(*task);
    }
    if (task == nullptr) {
        return nullptr;
    }
    move_to_cgroup(*task, sample.cgroup);
    if (!task->in_journal()) {
        journal_.describe(*task);
    }
    return task;
}

LiveTask& TaskTracker::interrupt_task() {
    LiveTask* task = tasks_.find(0);
    if (task == nullptr) {
        const char* comm = options_.is_imported ? "swapper" : "[interrupts]";
        task = &tasks_.add({.kind = TaskKind::existing, .comm = comm, .kernel_thread = true},
                           std::make_shared<LiveProcess>());
    }
    journal_.describe(*task);
    return *task;
}

bool TaskTracker::is_tracked(std::uint32_t pid) const {
    const LiveTask* leader = tasks_.find(pid);
    return leader != nullptr && leader->process->pid == pid;
}

bool TaskTracker::is_tracked(const Sample& sample) const {
    return sample.task.pid == TaskRef::reaped ? tasks_.find_reaped(sample) != nullptr
                                              : is_tracked(sample.task.pid);
}

void TaskTracker::for_each_mapping(const std::function<void(TaskRef, const Mapping&)>& visit) const {
    for (const LiveTask* leader : tasks_.leaders()) {
        const LiveProcess& process = *leader->process;
        const std::vector<LiveTask*> threads =
            leader->exited ? tasks_.live_threads_of(process) : std::vector<LiveTask*>{};
        for (const Mapping& mapping : process.space->mappings().all()) {
            visit({process.pid, threads.empty() ? process.pid : threads.front()->tid}, mapping);
        }
    }
}

bool TaskTracker::may_have_lost_mappings(const LiveProcess& process) const {
    return now_ <= lost_until_ || process.lost_mappings || process.complete_at.value_or(now_) < lost_until_;
}

LiveTask& TaskTracker::add_task(const TaskStart& start, std::shared_ptr<LiveProcess> process) {
    if (LiveTask* earlier = tasks_.find(start.tid); earlier != nullptr && !earlier->exited) {
        end_task(*earlier, {.inferred = true});
    }
    LiveTask& task = tasks_.add(start, std::move(process));
    if (start.tid == task.process->pid) {
        task.process->born = start.born;
    }
    return task;
}

void TaskTracker::end_task(LiveTask& task, TaskExit exit, std::optional<std::uint16_t> cpu) {
    if (task.tid == task.process->pid) {
        finish_exec(task);
    }
    exit.time = now_;
    task.wait_status = exit.wait_status;
    journal_.add_exit(task, exit);
    // Perf's clock can be coarse, or differ between CPUs, so a sample may seem to follow the exit.
    const std::shared_ptr<AddressSpace> kept = options_.is_imported ? task.process->space : nullptr;
    tasks_.mark_exited(task, now_, cpu);
    if (kept) {
        task.process->space = kept;
    }
}

void TaskTracker::move_to_cgroup(LiveTask& task, CgroupId cgroup) {
    if (cgroup == 0 || cgroup == task.cgroup_id) {
        return;
    }
    task.cgroup_id = cgroup;
    if (const std::string_view name = host_->cgroup_name(cgroup); name != task.cgroup) {
        task.cgroup = name;
        task.context = ContextId::none;
    }
}

void TaskTracker::on(const RecordsLost& lost) {
    lost_until_ = std::max(lost_until_, lost.until);
}

void TaskTracker::on(const TaskCreated& created) {
    if (created.task.tid == 0) {
        return;
    }
    if (is_family(options_.scope) && !options_.per_task && !is_tracked(created.creator.pid)) {
        // An unrelated process has reused one of our pids.
        if (const LiveTask* earlier = tasks_.find_process(created.task.pid)) {
            for (LiveTask* thread : tasks_.live_threads_of(*earlier->process)) {
                end_task(*thread, {.inferred = true});
            }
        }
        tasks_.forget(created.task.pid);
        return;
    }
    LiveTask* creator = created.creator.tid != 0 ? &find_or_create(created.creator) : nullptr;
    const bool is_thread = created.task.pid != created.task.tid && creator != nullptr;
    std::shared_ptr<LiveProcess> process = is_thread ? creator->process : child_process(created, creator);
    if (!is_thread && now_ < adopted_at_) {
        process->complete_at.reset();  // What it inherits here may have been read after its parent's exec.
    }
    LiveTask& task = add_task(
        {
            .kind = kind_of(created),
            .tid = created.task.tid,
            .time = now_,
            .comm = created.comm.empty() && creator != nullptr ? creator->comm : created.comm,
            .clone_flags = created.clone_flags,
            .system_call = created.system_call,
            .kernel_thread = created.clone_flags ? created.kernel_thread
                                                 : creator != nullptr && creator->start.kernel_thread,
            .born = boot_time_of(now_),
        },
        std::move(process));
    if (creator != nullptr) {
        task.creator = tasks_.share(created.creator.tid);
        task.cgroup = creator->cgroup;
        task.cgroup_id = creator->cgroup_id;
    }
    move_to_cgroup(task, created.cgroup);
    // A creator that was moved into the cgroup shows it only now.
    if (creator != nullptr && is_thread) {
        move_to_cgroup(*creator, created.cgroup);
    }
    journal_.describe_if_profiled(task);
}

void TaskTracker::on(const TaskRenamed& renamed) {
    LiveTask* task = options_.is_imported && renamed.task.tid != 0 ? &find_or_create(renamed.task)
                                                                   : find_live(renamed.task);
    if (task != nullptr && task->comm != renamed.comm) {
        task->comm = renamed.comm;
        task->context = ContextId::none;
        journal_.add_rename(*task, now_);
    }
}

LiveTask& TaskTracker::begin_exec(std::uint32_t pid, const std::string& comm) {
    // An exec first ends every other thread, so the one that made the call is the one that is left.
    const LiveTask* leader = tasks_.find(pid);
    std::vector<LiveTask*> threads;
    if (leader != nullptr && leader->process->pid == pid) {
        threads = tasks_.live_threads_of(*leader->process);
    }
    if (threads.empty()) {
        threads = {&find_or_create({pid, pid})};
    }
    const auto* end = threads.size() == 1 ? nullptr
                                          : next_change<ExecFinished>(
                                                upcoming_, [&](const auto& exec) { return exec.pid == pid; });
    const auto named = std::ranges::find(threads, end != nullptr ? end->old_tid : pid, &LiveTask::tid);
    LiveTask& task = named != threads.end() ? **named : *threads.front();
    for (LiveTask* other : threads) {
        if (other != &task) {
            end_task(*other, {.inferred = true});
        }
    }
    finish_exec(task);
    tasks_.make_leader(task);

    task.comm = comm;
    task.context = ContextId::none;
    LiveProcess& process = *task.process;
    process.leave_space();
    process.lost_mappings = false;
    process.program_began = now_;
    process.executable.clear();
    process.command_line.clear();
    process.exec_under_way = TaskExec{.time = now_, .comm = comm};
    if (std::exchange(process.is_launcher, false)) {
        process.exec_under_way->command_line = launched_command_line_;
    }
    return task;
}

void TaskTracker::finish_exec(LiveTask& task) {
    LiveProcess& process = *task.process;
    if (process.exec_under_way) {
        process.exec_under_way->executable = process.executable;
        journal_.describe_if_profiled(task);
        process.command_line = process.exec_under_way->command_line;
        journal_.add_exec(task, std::move(*process.exec_under_way));
        process.exec_under_way.reset();
    }
}

void TaskTracker::on(const ExecBegan& exec) {
    if (exec.pid == 0) {
        return;
    }
    LiveProcess& process = *begin_exec(exec.pid, exec.comm).process;
    process.complete_at = now_;
    process.awaits_first_mapping = true;
    if (auto& under_way = process.exec_under_way; options_.command_lines && !options_.has_task_details &&
                                                  under_way && under_way->command_line.empty()) {
        under_way->command_line = command_line_of(exec, upcoming_);
    }
    // The kernel's work on the rest of the exec belongs to the new program already.
    if (const auto* first = next_change<MappingOpened>(
            upcoming_, [&](const auto& mapped) { return mapped.task.pid == exec.pid; })) {
        process.executable = first->mapping.image->info.path;
    }
}

void TaskTracker::on(const ExecFinished& exec) {
    LiveTask* task = find_live({exec.pid, exec.pid});
    if (task == nullptr || !task->process->exec_under_way) {  // Perf did not see it.
        task = &begin_exec(exec.pid, exec.comm);
        task->process->complete_at.reset();
    }
    move_to_cgroup(*task, exec.cgroup);
    if (auto& under_way = task->process->exec_under_way) {
        under_way->command_line = exec.command_line;
    }
    finish_exec(*task);
}

void TaskTracker::on(const TaskExited& exit) {
    if (LiveTask* task = find_live(exit.task)) {
        move_to_cgroup(*task, exit.cgroup);
        end_task(*task, {.wait_status = exit.wait_status}, exit.cpu);
    }
}

void TaskTracker::on(const TaskLeftPerf& left) {
    LiveTask* task = find_live(left.task);
    if (task == nullptr) {
        return;
    }
    LiveProcess& process = *task->process;
    if (!process.awaits_first_mapping || !process.exec_under_way) {
        if (!options_.has_task_details) {
            end_task(*task, {}, left.cpu);
        }
        return;
    }
    // Between an exec and its first mapping this is no exit: the program is setuid or unreadable.
    if (options_.per_task) {
        process.exec_under_way->detached = true;
        process.executable.clear();
        warnings_.push_back(
            {"detached", fmt::format("the kernel stopped sampling '{}' and what it starts, as it is "
                                     "setuid or unreadable; 'operf COMMAND' as root samples it",
                                     task->comm)});
        if (!options_.has_task_details) {
            finish_exec(*task);
        }
    }
}

void TaskTracker::on(const MappingOpened& mapped) {
    LiveTask& task = find_or_create(mapped.task);
    LiveProcess& process = *task.process;
    process.space->add(mapped.mapping);
    stale_mappings_.drop_due(now_);
    if (process.space->is_due_for_review(now_)) {
        stale_mappings_.review(task.process, host_->read_mappings(mapped.task), now_);
    }
    if (std::exchange(process.awaits_first_mapping, false)) {
        if (process.executable != mapped.mapping.image->info.path) {
            process.executable = mapped.mapping.image->info.path;
            task.context = ContextId::none;
        }
        if (!options_.has_task_details) {
            finish_exec(task);
        }
    }
}

}  // namespace op
