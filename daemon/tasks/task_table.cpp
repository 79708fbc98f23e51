#include "daemon/tasks/task_table.h"

#include <algorithm>

namespace op {
namespace {

/// How long an exited task is remembered after its last sample.
constexpr Nanoseconds exited_task_lifetime = 2 * second;

}  // namespace

const LiveTask* TaskTable::find_process(std::uint32_t pid) const {
    const LiveTask* leader = find(pid);
    return leader != nullptr && leader->process->pid == pid && leader->process->live_threads != 0 ? leader
                                                                                                  : nullptr;
}

std::shared_ptr<LiveTask> TaskTable::share(std::uint32_t tid) const {
    const auto found = by_tid_.find(tid);
    return found == by_tid_.end() ? nullptr : found->second;
}

LiveTask& TaskTable::add(const TaskStart& start, std::shared_ptr<LiveProcess> process) {
    auto task = std::make_shared<LiveTask>(LiveTask{.start = start,
                                                    .sequence = ++last_sequence_,
                                                    .process = std::move(process),
                                                    .tid = start.tid,
                                                    .comm = start.comm});
    ++task->process->live_threads;
    if (start.tid == task->process->pid) {
        task->process->leader = task;
    }
    return *(by_tid_[start.tid] = std::move(task));
}

void TaskTable::make_leader(LiveTask& task) {
    const std::shared_ptr<LiveTask> shared = share(task.tid);
    by_tid_.erase(task.tid);
    task.tid = task.process->pid;
    task.process->leader = by_tid_[task.tid] = shared;
}

void TaskTable::mark_exited(LiveTask& task, Nanoseconds time, std::optional<std::uint16_t> cpu) {
    task.exited = true;
    task.last_seen = time;
    if (--task.process->live_threads == 0) {
        task.process->leave_space();  // Releases its files.
    }
    exited_.push_back(share(task.tid));
    if (cpu) {
        last_exit_by_cpu_.resize(std::max<std::size_t>(last_exit_by_cpu_.size(), *cpu + 1U));
        last_exit_by_cpu_[*cpu] = task.tid;
    }
}

LiveTask* TaskTable::find_reaped(const Sample& sample) const {
    constexpr Nanoseconds longest_exit = 100 * millisecond;
    const auto fits = [&](const LiveTask* task) {
        return task != nullptr && task->exited && sample.time < task->last_seen + longest_exit &&
               (sample.task.pid == TaskRef::reaped || sample.task.pid == task->process->pid);
    };
    LiveTask* last_here =
        sample.cpu < last_exit_by_cpu_.size() ? find(last_exit_by_cpu_[sample.cpu]) : nullptr;
    if (fits(last_here)) {
        return last_here;
    }
    // It was moved to this CPU on its way out. Its pid, if it still has one, is then the only clue.
    constexpr std::ptrdiff_t max_tried = 64;
    const auto end = exited_.rbegin() + std::min(max_tried, std::ssize(exited_));
    const auto found = std::find_if(exited_.rbegin(), end, [&](const auto& task) {
        return fits(task.get()) && find(task->tid) == task.get();
    });
    return sample.task.pid != TaskRef::reaped && found != end ? found->get() : nullptr;
}

void TaskTable::forget_exited(Nanoseconds now) {
    std::erase_if(exited_, [&](const std::shared_ptr<LiveTask>& task) {
        if (find(task->tid) != task.get()) {
            return true;
        }
        const bool holds_pid = task->tid == task->process->pid && task->process->live_threads != 0;
        if (holds_pid || now < task->last_seen + exited_task_lifetime) {
            return false;
        }
        by_tid_.erase(task->tid);
        return true;
    });
    if (by_tid_.bucket_count() > 16 * by_tid_.size() + 1024) {  // A burst of tasks is over.
        by_tid_.rehash(0);
        exited_.shrink_to_fit();
    }
}

std::vector<LiveTask*> TaskTable::all() const {
    std::vector<LiveTask*> tasks;
    tasks.reserve(by_tid_.size());
    for (const auto& [tid, task] : by_tid_) {
        tasks.push_back(task.get());
    }
    std::ranges::sort(tasks, {}, &LiveTask::sequence);
    return tasks;
}

std::vector<const LiveTask*> TaskTable::leaders() const {
    std::vector<const LiveTask*> tasks;
    for (const auto& [tid, task] : by_tid_) {
        if (task->process->pid == tid && task->process->live_threads != 0) {
            tasks.push_back(task.get());
        }
    }
    std::ranges::sort(tasks, {}, &LiveTask::sequence);
    return tasks;
}

std::vector<LiveTask*> TaskTable::live_threads_of(const LiveProcess& process) const {
    LiveTask* leader = find(process.pid);
    if (process.live_threads == 1 && leader != nullptr && leader->process.get() == &process &&
        !leader->exited) {
        return {leader};
    }
    std::vector<LiveTask*> threads;
    for (auto entry = by_tid_.begin(); entry != by_tid_.end() && threads.size() < process.live_threads;
         ++entry) {
        if (entry->second->process.get() == &process && !entry->second->exited) {
            threads.push_back(entry->second.get());
        }
    }
    return threads;
}

}  // namespace op
