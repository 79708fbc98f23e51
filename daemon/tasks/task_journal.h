// Decides which tasks the journal describes, gives them their ids, and collects its entries.
//
// The tracker knows more tasks than are being profiled: those outside a chosen cgroup, and all of them
// while sampling is off. A task is described when it first counts, and followed from then on.
#pragma once

#include "daemon/tasks/live_task.h"

namespace op {

class TaskJournal {
public:
    /// An empty `cgroup` admits every task.
    explicit TaskJournal(std::string cgroup) : cgroup_(std::move(cgroup)) {}

    /// Begins a recording, whose times count from `origin`. The caller clears the ids of its tasks.
    void restart(Nanoseconds origin);
    void set_active(bool active) { active_ = active; }

    void describe_if_profiled(LiveTask& task);
    void describe(LiveTask& task);

    // These do nothing for a task that has not been described. Times are on the record clock.
    void add_rename(const LiveTask& task, Nanoseconds time);
    void add_exec(const LiveTask& task, TaskExec exec);
    void add_exit(const LiveTask& task, TaskExit exit);

    [[nodiscard]] JournalPage take_page() { return std::exchange(page_, {}); }

private:
    [[nodiscard]] bool is_profiled(const LiveTask& task) const;
    [[nodiscard]] LiveTask* ancestor_to_describe(const LiveTask& task) const;
    [[nodiscard]] Nanoseconds since_origin(Nanoseconds time) const { return time - std::min(time, origin_); }
    void add_start(LiveTask& task);

    std::string cgroup_;
    bool active_ = false;
    Nanoseconds origin_ = 0;
    std::uint32_t last_id_ = 0;
    JournalPage page_;
};

}  // namespace op
