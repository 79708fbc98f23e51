// The tasks that a tid may stand for: those that live, and those that have only just exited.
//
// A task goes on running, and being sampled, after the kernel has reported its exit.
#pragma once

#include "daemon/tasks/live_task.h"

#include <tsl/robin_map.h>

#include <deque>

namespace op {

class TaskTable {
public:
    /// The latest task with that tid, or null.
    [[nodiscard]] LiveTask* find(std::uint32_t tid) const {
        const auto found = by_tid_.find(tid);
        return found == by_tid_.end() ? nullptr : found->second.get();
    }
    /// The leader of the running process with that pid, or null. The leader itself may have exited.
    [[nodiscard]] const LiveTask* find_process(std::uint32_t pid) const;
    [[nodiscard]] std::shared_ptr<LiveTask> share(std::uint32_t tid) const;

    /// Takes the place of any earlier task with its tid. A process's first task is its leader.
    LiveTask& add(const TaskStart& start, std::shared_ptr<LiveProcess> process);

    /// After an exec, a thread takes over its leader's tid.
    void make_leader(LiveTask& task);

    void mark_exited(LiveTask& task, Nanoseconds time, std::optional<std::uint16_t> cpu);

    /// The likeliest owner of a sample whose tid the kernel has already given up, or null.
    [[nodiscard]] LiveTask* find_reaped(const Sample& sample) const;

    /// For a tid that has gone to a task which is not followed.
    void forget(std::uint32_t tid) { by_tid_.erase(tid); }
    void forget_exited(Nanoseconds now);

    /// In the order in which they became known.
    [[nodiscard]] std::vector<LiveTask*> all() const;
    /// Those of the running processes, in the same order.
    [[nodiscard]] std::vector<const LiveTask*> leaders() const;
    [[nodiscard]] std::vector<LiveTask*> live_threads_of(const LiveProcess& process) const;

private:
    /// Consecutive tids would form clusters if they were their own hashes.
    struct Hash {
        std::size_t operator()(std::uint32_t tid) const {
            return tid * std::uint64_t{0x9e3779b97f4a7c15} >> 32U;
        }
    };

    tsl::robin_map<std::uint32_t, std::shared_ptr<LiveTask>, Hash> by_tid_;
    std::deque<std::shared_ptr<LiveTask>> exited_;
    std::vector<std::uint32_t> last_exit_by_cpu_;  ///< Tids.
    std::uint64_t last_sequence_ = 0;
};

}  // namespace op
