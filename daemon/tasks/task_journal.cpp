#include "daemon/tasks/task_journal.h"

#include "daemon/system/cgroup_tree.h"

namespace op {

void TaskJournal::restart(Nanoseconds origin) {
    origin_ = origin;
    last_id_ = 0;
    page_ = {};
}

bool TaskJournal::is_profiled(const LiveTask& task) const {
    return active_ && (cgroup_.empty() || is_within_cgroup(task.cgroup, cgroup_));
}

void TaskJournal::describe_if_profiled(LiveTask& task) {
    if (is_profiled(task)) {
        describe(task);
    }
}

LiveTask* TaskJournal::ancestor_to_describe(const LiveTask& task) const {
    LiveTask* leader = task.process->leader.lock().get();
    if (leader != nullptr && leader != &task && !leader->in_journal()) {
        return leader;
    }
    LiveTask* creator = task.creator.lock().get();
    const bool wanted = creator != nullptr && creator->sequence < task.sequence && !creator->in_journal() &&
                        !creator->exited && is_profiled(*creator);
    return wanted ? creator : nullptr;
}

void TaskJournal::describe(LiveTask& task) {
    for (std::vector<LiveTask*> waiting{&task}; !task.in_journal();) {
        if (LiveTask* ancestor = ancestor_to_describe(*waiting.back())) {
            waiting.push_back(ancestor);
        } else {
            add_start(*waiting.back());
            waiting.pop_back();
        }
    }
}

void TaskJournal::add_start(LiveTask& task) {
    task.start.id = static_cast<TaskId>(++last_id_);
    LiveProcess& process = *task.process;
    const bool is_first = process.first_task == TaskId::none;
    process.first_task = is_first ? task.start.id : process.first_task;

    TaskStart start = task.start.time < origin_ ? TaskStart{.id = task.start.id,
                                                            .kind = TaskKind::existing,
                                                            .kernel_thread = task.start.kernel_thread}
                                                : task.start;
    const std::shared_ptr<LiveTask> creator = task.creator.lock();
    start.creator = creator ? creator->start.id : TaskId::none;
    if (start.creator == TaskId::none && !is_first) {
        start.creator = process.first_task;
        start.inferred = start.kind != TaskKind::existing;
    }
    start.process = process.first_task;
    start.pid = process.pid;
    start.tid = task.tid;
    start.time = since_origin(task.start.time);
    start.comm = task.comm;
    start.born = task.start.born;
    if (is_first && is_profiled(task)) {
        start.command_line = process.command_line;
    }
    page_.starts.push_back(std::move(start));
    if (task.exited) {
        add_exit(task, {.time = task.last_seen, .inferred = true});
    }
}

void TaskJournal::add_rename(const LiveTask& task, Nanoseconds time) {
    if (task.in_journal()) {
        page_.renames.push_back({task.start.id, since_origin(time), task.comm});
    }
}

void TaskJournal::add_exec(const LiveTask& task, TaskExec exec) {
    if (task.in_journal()) {
        exec.task = task.start.id;
        exec.time = since_origin(exec.time);
        if (!is_profiled(task)) {
            exec.command_line.clear();
        }
        page_.execs.push_back(std::move(exec));
    }
}

void TaskJournal::add_exit(const LiveTask& task, TaskExit exit) {
    if (task.in_journal()) {
        exit.task = task.start.id;
        exit.time = since_origin(exit.time);
        page_.exits.push_back(exit);
    }
}

}  // namespace op
