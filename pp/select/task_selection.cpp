#include "pp/select/task_selection.h"

#include "libop/base/text.h"
#include "pp/select/path_pattern.h"

#include <algorithm>

namespace op {
namespace {

/// The kernel keeps only the first 15 bytes of a name.
bool matches_comm(const std::string& word, const std::string& comm) {
    constexpr std::size_t max_length = 15;
    return matches_glob(word, comm) || (comm.size() == max_length && word.starts_with(comm));
}

bool is_subtree_root(const std::string& word, const Task& task) {
    if (const std::optional<std::uint64_t> id = parse_number(word)) {
        return task.folded == 0 && (task.pid == *id || task.tid == *id);
    }
    const auto ran_it = [&](const TaskExec& exec) {
        return matches_comm(word, exec.comm) || matches_glob(word, std::string(base_name(exec.executable)));
    };
    return matches_comm(word, task.last_comm) || std::ranges::any_of(task.execs, ran_it);
}

/// True for an empty list.
template <class Fits>
bool any_word(const std::vector<std::string>& words, Fits fits) {
    return words.empty() || std::ranges::any_of(words, fits);
}

}  // namespace

bool matches_cgroup(std::string word, const std::string& cgroup) {
    while (word.size() > 1 && word.ends_with('/')) {
        word.pop_back();
    }
    if (!word.starts_with('/') && !word.starts_with('*')) {
        word.insert(0, "/");
    }
    return !cgroup.empty() && (word == "/" || matches_glob(word, cgroup) ||
                               matches_glob(word + "/*", cgroup) || cgroup.starts_with(word + "/"));
}

bool allows(const std::vector<std::uint64_t>& numbers, std::uint64_t number) {
    return numbers.empty() || std::ranges::find(numbers, number) != numbers.end();
}

TaskSelection::TaskSelection(const Specification& specification, const Session& session)
    : specification_(&specification), tasks_(session.tasks.id_limit()) {
    tasks_[0] = specification.pids.empty() && specification.tids.empty() && specification.subtrees.empty();
    std::vector<bool> in_subtree(tasks_.size());
    for (const Task& task : session.tasks) {  // A creator comes before what it made.
        const bool inside = in_subtree[number_of(task.id)] =
            in_subtree[number_of(task.creator)] ||
            any_word(specification.subtrees,
                     [&](const std::string& word) { return is_subtree_root(word, task); });
        if (task.folded != 0) {  // It has no pid or tid, but the process of folded threads may.
            const Task& process = session.tasks[task.process];
            tasks_[number_of(task.id)] = inside && specification.tids.empty() &&
                                         (specification.pids.empty() ||
                                          (process.folded == 0 && allows(specification.pids, process.pid)));
            continue;
        }
        const bool took_over_pid = !task.execs.empty() && allows(specification.tids, task.pid);
        tasks_[number_of(task.id)] = inside && allows(specification.pids, task.pid) &&
                                     (allows(specification.tids, task.tid) || took_over_pid);
    }
}

bool TaskSelection::keeps(const Context& context) const {
    return keeps(context.task) &&
           any_word(specification_->comms,
                    [&](const std::string& word) { return matches_comm(word, context.comm); }) &&
           any_word(specification_->cgroups,
                    [&](const std::string& word) { return matches_cgroup(word, context.cgroup); });
}

}  // namespace op
