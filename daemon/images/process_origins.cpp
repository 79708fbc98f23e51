#include "daemon/images/process_origins.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

namespace op {

const ProcessOrigins::Process& ProcessOrigins::known(std::uint32_t pid) const {
    static const Process unknown;
    const Process& process = processes_[pid % processes_.size()];
    return process.pid == pid ? process : unknown;
}

ProcessOrigins::Process& ProcessOrigins::slot_for(std::uint32_t pid) {
    Process& process = processes_[pid % processes_.size()];
    if (process.pid != pid) {
        process = {.pid = pid};
    }
    return process;
}

void ProcessOrigins::note_view(std::uint32_t pid, Nanoseconds time, bool has_own_root) {
    Process& process = slot_for(pid);
    process.has_own_view |= has_own_root;
    process.view_reported_at = std::max(process.view_reported_at.value_or(0), time);
}

void ProcessOrigins::note(std::span<const Change> changes) {
    for (const Change& change : changes) {
        if (const auto* created = std::get_if<TaskCreated>(&change.what);
            created != nullptr && created->task.pid == created->task.tid) {
            Process& process = slot_for(created->task.pid);
            process.creator = created->creator.pid;
            // With the module, its exit may have been read first, from another CPU's ring.
            if (process.view_reported_at < change.time) {
                process.has_own_view = (created->clone_flags.value_or(0) & std::uint64_t{CLONE_NEWNS}) != 0;
                process.view_reported_at = created->clone_flags ? std::optional(change.time) : std::nullopt;
            }
            process.created_at = change.time;
            std::erase_if(process.execs, [&](Nanoseconds time) { return time < change.time; });
        } else if (const auto* exec = std::get_if<ExecBegan>(&change.what)) {
            std::vector<Nanoseconds>& execs = slot_for(exec->pid).execs;
            execs.insert(std::ranges::upper_bound(execs, change.time), change.time);
            if (execs.size() > 3) {
                execs.erase(execs.begin() + 2);
            }
        } else if (const auto* finished = std::get_if<ExecFinished>(&change.what)) {
            note_view(finished->pid, change.time, finished->has_own_root);
        } else if (const auto* exit = std::get_if<TaskExited>(&change.what)) {
            note_view(exit->task.pid, change.time, exit->has_own_root);
        }
    }
}

void ProcessOrigins::note_running(std::uint32_t pid, Nanoseconds time) {
    if (known(pid).pid != pid) {
        slot_for(pid) = {.pid = pid, .creator = static_cast<std::uint32_t>(getpid()), .created_at = time};
    }
}

ProcessOrigin ProcessOrigins::find(std::uint32_t pid, Nanoseconds mapped_at) const {
    constexpr std::size_t max_ancestors = 4;
    const auto execs_until = [](const Process& process, Nanoseconds time) {
        return std::ranges::upper_bound(process.execs, time) - process.execs.begin();
    };
    const auto has_execed_since = [](const Process& process, Nanoseconds time) {
        return !process.execs.empty() && process.execs.back() > time;
    };
    const Process* child = &known(pid);
    ProcessOrigin origin{has_execed_since(*child, mapped_at),
                         child->view_reported_at.value_or(mapped_at) < mapped_at};
    bool is_inherited = !origin.awaits_record && execs_until(*child, mapped_at) <= 1;
    while (child->creator != 0 && child->creator != child->pid && origin.ancestors.size() < max_ancestors) {
        const Process& creator = known(child->creator);
        is_inherited &= !child->has_own_view;
        origin.ancestors.push_back(
            {child->creator, is_inherited && !has_execed_since(creator, child->created_at)});
        is_inherited &= execs_until(creator, child->created_at) == 0;
        child = &creator;
    }
    return origin;
}

}  // namespace op
