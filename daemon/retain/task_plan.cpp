#include "daemon/retain/task_plan.h"

#include <ranges>

namespace op {
namespace {

constexpr std::uint32_t min_folded_siblings = 16;
constexpr Nanoseconds max_folded_lifetime = 10 * second;

template <class... Parts>
std::uint32_t hash_of(const Parts&... parts) {
    constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
    std::uint64_t hash = 0;
    ((hash = (hash ^ (hash >> 32U) ^ std::hash<Parts>{}(parts)) * odd + 1), ...);
    return static_cast<std::uint32_t>(hash >> 32U);
}

}  // namespace

TaskPlan::Index TaskPlan::find(TaskId task) const {
    const auto found = std::ranges::lower_bound(nodes_, task, {}, &Node::id);
    return found != nodes_.end() && found->id == task ? static_cast<Index>(found - nodes_.begin()) : none;
}

const TaskPlan::Node* TaskPlan::node_of(TaskId task) const {
    const Index index = find(task);
    return index == none ? nullptr : &nodes_[index];
}

void TaskPlan::add(const TaskStart& start) {
    if (!nodes_.empty() && start.id <= nodes_.back().id) {
        return;  // No recorder writes this. Entries that the plan does not know stay as they are.
    }
    nodes_.push_back({.id = start.id,
                      .creator = find(start.creator),
                      .process = find(start.process),
                      .canonical = static_cast<Index>(nodes_.size()),
                      .folded = start.folded,
                      .shape = hash_of(start.kind, start.clone_flags, start.comm, start.kernel_thread),
                      .name = hash_of(start.comm),
                      .start = start.time,
                      .is_existing = start.kind == TaskKind::existing});
    long_lived_.push_back({start.id, start.pid, start.tid, start.born});
}

void TaskPlan::add(const JournalPage& page, std::uint64_t stored_size) {
    stored_size_ += stored_size;
    std::ranges::for_each(page.starts, [this](const TaskStart& start) { add(start); });
    const auto for_each = [this](const auto& entries, auto apply) {
        for (const auto& entry : entries) {
            if (const Index index = find(entry.task); index != none) {
                apply(nodes_[index], entry);
            }
        }
    };
    const auto rename = [](Node& node, const auto& entry, Nanoseconds& last) {
        if (entry.time >= std::max(node.last_exec, node.last_rename)) {
            node.name = hash_of(entry.comm);
        }
        last = std::max(last, entry.time);
    };
    for_each(page.execs, [&](Node& node, const TaskExec& exec) {
        node.shape = hash_of(node.shape, exec.executable);
        rename(node, exec, node.last_exec);
    });
    for_each(page.renames,
             [&](Node& node, const TaskRename& change) { rename(node, change, node.last_rename); });
    for_each(page.exits, [](Node& node, const TaskExit& exit) {
        node.shape = hash_of(node.shape, exit.wait_status);
        node.end = exit.time;
        node.has_exited = true;
    });
    if (!page.exits.empty() && long_lived_.size() > 2 * size_after_pruning_) {
        prune_long_lived();
    }
}

void TaskPlan::prune_long_lived() {
    std::erase_if(long_lived_, [this](const LongLived& task) {
        const Node& node = nodes_[find(task.id)];
        return node.has_exited && !node.is_existing;
    });
    size_after_pruning_ = long_lived_.size();
}

std::vector<std::vector<TaskPlan::Index>> TaskPlan::foldable_by_depth(const WindowPlan& windows) const {
    std::vector<bool> must_stay(nodes_.size());
    for (auto index = static_cast<Index>(nodes_.size()); index-- > 0;) {
        const Node& node = nodes_[index];
        const bool was_brief = node.folded != 0 || node.end < node.start + max_folded_lifetime;
        if (must_stay[index] || !node.has_exited || node.is_existing || node.last_use == still_in_use ||
            !was_brief || !windows.is_coarse_at(node.end)) {
            for (const Index relative : {index, node.creator, node.process}) {
                if (relative != none) {
                    must_stay[relative] = true;
                }
            }
        }
    }
    std::vector<std::uint32_t> depths(nodes_.size());
    std::vector<std::vector<Index>> by_depth;
    const auto depth_of = [&](Index index) { return index == none ? 0 : depths[index]; };
    for (Index index = 0; index < nodes_.size(); ++index) {
        if (!must_stay[index]) {
            depths[index] = 1 + std::max(depth_of(nodes_[index].creator), depth_of(nodes_[index].process));
            by_depth.resize(std::max<std::size_t>(by_depth.size(), depths[index]));
            by_depth[depths[index] - 1].push_back(index);
        }
    }
    return by_depth;
}

void TaskPlan::fold_siblings(std::vector<Index>& tasks) {
    // By the hour, so that a count is dropped along with the samples of its tasks.
    const auto sibling_key = [this](Index index) {
        const Node& node = nodes_[index];
        return std::tuple(canonical(node.creator), canonical(node.process), node.shape, node.name,
                          node.start / hour);
    };
    std::ranges::stable_sort(tasks, {}, sibling_key);
    for (auto first = tasks.begin(); first != tasks.end();) {
        const auto last = std::find_if(
            first, tasks.end(), [&](Index index) { return sibling_key(index) != sibling_key(*first); });
        const std::span<const Index> siblings(std::exchange(first, last), last);
        std::uint32_t count = 0;
        for (const Index index : siblings) {
            count += std::max(nodes_[index].folded, 1U);
        }
        Node& node = nodes_[siblings.front()];
        // Threads of a folded process are folded however few they are, since their pid now means nothing.
        if (count < min_folded_siblings && !is_folded(node.process)) {
            continue;
        }
        node.folded = count;
        for (const Index index : siblings) {
            nodes_[index].canonical = siblings.front();
            node.end = std::max(node.end, nodes_[index].end);
        }
    }
}

void TaskPlan::fold(const WindowPlan& windows, const RememberedTasks& remembered) {
    prune_long_lived();
    for (const TaskId task : remembered.ids) {
        use(task, still_in_use);
    }
    for (std::vector<Index>& tasks : foldable_by_depth(windows)) {
        fold_siblings(tasks);
    }
    for (const Node& node : nodes_) {
        note_use(nodes_[node.canonical].last_use,
                 node.has_exited ? windows.rank_at(node.end) : windows.last_rank());
    }
}

TaskId TaskPlan::canonical(TaskId task) const {
    const Node* node = node_of(task);
    return node == nullptr ? task : nodes_[node->canonical].id;
}

void TaskPlan::use(TaskId task, WindowRank rank) {
    if (const Node* node = node_of(task)) {
        note_use(nodes_[node->canonical].last_use, rank);
    }
}

void TaskPlan::pass_uses_to_ancestors() {
    for (const Node& node : std::views::reverse(nodes_)) {
        for (const Index ancestor : {node.creator, node.process}) {
            if (ancestor != none) {
                note_use(nodes_[canonical(ancestor)].last_use, node.last_use);
            }
        }
    }
}

WindowRank TaskPlan::last_use(TaskId task) const {
    const Node* node = node_of(task);
    return node == nullptr ? never_used : node->last_use;
}

void TaskPlan::add_costs(CostByWindow& costs) const {
    for (const Node& node : nodes_) {
        costs.add(node.last_use, stored_size_ / nodes_.size() + 1);
    }
}

void TaskPlan::rewrite(TaskStart& start) const {
    const Node* node = node_of(start.id);
    start.creator = canonical(start.creator);
    start.process = canonical(start.process);
    if (node != nullptr && node->folded != 0) {
        start.folded = node->folded;
        start.pid = node->process == none || is_folded(node->process) ? 0 : start.pid;
        start.tid = 0;
        start.born = 0;
        start.command_line.clear();
    }
}

std::uint64_t TaskPlan::rewrite(JournalPage& page, const WindowPlan& windows, WindowRank first_kept) const {
    // A node that was folded into another has no last use, so it is dropped too.
    const auto is_dropped = [&](const Node* node) { return node != nullptr && node->last_use < first_kept; };
    const auto is_outdated = [&](const auto& entry, Nanoseconds Node::* last) {
        const Node* node = node_of(entry.task);
        return is_dropped(node) ||
               (node != nullptr && entry.time < node->*last && windows.rank_at(entry.time) < first_kept);
    };
    std::uint64_t dropped = 0;
    std::erase_if(page.starts, [&](const TaskStart& start) {
        const Node* node = node_of(start.id);
        dropped += node != nullptr && is_dropped(&nodes_[node->canonical]) ? std::max(start.folded, 1U) : 0;
        return is_dropped(node);
    });
    std::erase_if(page.execs, [&](const TaskExec& exec) { return is_outdated(exec, &Node::last_exec); });
    std::erase_if(page.renames,
                  [&](const TaskRename& change) { return is_outdated(change, &Node::last_rename); });
    std::erase_if(page.exits, [&](const TaskExit& exit) { return is_dropped(node_of(exit.task)); });

    std::ranges::for_each(page.starts, [this](TaskStart& start) { rewrite(start); });
    for (TaskExec& exec : page.execs) {
        if (is_folded(find(exec.task))) {
            exec.command_line.clear();
        }
    }
    for (TaskExit& exit : page.exits) {
        if (const Node* node = node_of(exit.task)) {
            exit.time = node->end;
        }
    }
    return dropped;
}

}  // namespace op
