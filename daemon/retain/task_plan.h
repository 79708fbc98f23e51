// The journal of one recording as it will be after a compaction: which tasks are folded, and which stay.
//
// A build leaves thousands of brief tasks that differ only in their pids. Once their windows are merged, such
// siblings are folded into one node with a count. A task is folded only if all its descendants can be, so
// every other task keeps its real ancestors.
#pragma once

#include "daemon/retain/window_plan.h"
#include "daemon/tasks/remembered_tasks.h"
#include "libop/format/journal.h"

namespace op {

/// Call in this order: add(), fold(), use(), pass_uses_to_ancestors(), rewrite().
class TaskPlan {
public:
    /// Identifies a task that another recording may have seen too.
    struct LongLived {
        TaskId id{};
        std::uint32_t pid = 0;
        std::uint32_t tid = 0;
        Nanoseconds born = 0;
    };

    void add(const JournalPage& page, std::uint64_t stored_size);
    void fold(const WindowPlan& windows, const RememberedTasks& remembered);

    /// The task itself, or the node that it has been folded into.
    [[nodiscard]] TaskId canonical(TaskId task) const;

    /// The tasks that began before the recording or outlived it.
    [[nodiscard]] const std::vector<LongLived>& long_lived() const { return long_lived_; }

    void use(TaskId task, WindowRank rank);
    void pass_uses_to_ancestors();
    [[nodiscard]] WindowRank last_use(TaskId task) const;
    void add_costs(CostByWindow& costs) const;

    /// Removes what only windows before `first_kept` need. Returns how many tasks are dropped.
    std::uint64_t rewrite(JournalPage& page, const WindowPlan& windows, WindowRank first_kept) const;

private:
    using Index = std::uint32_t;
    static constexpr Index none = UINT32_MAX;

    struct Node {
        TaskId id{};
        Index creator = none;
        Index process = none;  ///< None for a process's first task.
        Index canonical = none;
        std::uint32_t folded = 0;
        WindowRank last_use = never_used;
        std::uint32_t shape = 0;  ///< A hash of how it began and ended, and of what it ran.
        std::uint32_t name = 0;   ///< A hash of its last name.
        Nanoseconds start = 0;
        Nanoseconds last_exec = 0;
        Nanoseconds last_rename = 0;
        Nanoseconds end = 0;
        bool has_exited = false;
        bool is_existing = false;
    };

    [[nodiscard]] Index find(TaskId task) const;
    [[nodiscard]] const Node* node_of(TaskId task) const;
    void add(const TaskStart& start);
    void prune_long_lived();
    [[nodiscard]] std::vector<std::vector<Index>> foldable_by_depth(const WindowPlan& windows) const;
    void fold_siblings(std::vector<Index>& tasks);
    [[nodiscard]] Index canonical(Index index) const {
        return index == none ? none : nodes_[index].canonical;
    }
    [[nodiscard]] bool is_folded(Index index) const {
        return index != none && nodes_[canonical(index)].folded != 0;
    }
    void rewrite(TaskStart& start) const;

    std::vector<Node> nodes_;  ///< In order of id, so creators come first.
    std::vector<LongLived> long_lived_;
    std::size_t size_after_pruning_ = 0;
    std::uint64_t stored_size_ = 0;
};

}  // namespace op
