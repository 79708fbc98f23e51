#include "pp/profile/family.h"

#include "libop/base/shell_word.h"
#include "libop/base/text.h"

#include <sys/wait.h>

#include <algorithm>

namespace op {
namespace {

/// The last of a process's threads to exit has the status that its parent sees.
class ProcessEnd {
public:
    void add(const Task& task) {
        const ExitState exit_state = exit_state_of(task);
        all_exited_ &= exit_state.exited;
        detached_ |= exit_state.detached;
        if (task.exit && task.exit->wait_status && task.exit->time >= time_) {
            time_ = task.exit->time;
            last_ = exit_state;
        }
    }

    [[nodiscard]] ExitState exit_state() const {
        ExitState exit_state = all_exited_ ? last_ : ExitState{};
        exit_state.exited = all_exited_;
        exit_state.detached = detached_;
        return exit_state;
    }

private:
    bool all_exited_ = true;
    bool detached_ = false;
    Nanoseconds time_ = 0;
    ExitState last_;
};

/// A server that sets its title fills the rest of its arguments' memory with zeros, which read as empty
/// words.
void drop_padding(std::vector<std::string_view>& words) {
    constexpr std::ptrdiff_t min_at_end = 2;
    constexpr std::ptrdiff_t min_within = 4;  // A script may well be given a few.
    const auto has_text = [](std::string_view word) { return !word.empty(); };
    for (auto run = words.begin(); (run = std::find_if_not(run, words.end(), has_text)) != words.end();) {
        const auto next = std::find_if(run, words.end(), has_text);
        if (next - run < (next == words.end() ? min_at_end : min_within)) {
            run = next;
            continue;
        }
        if (run != words.begin()) {
            run[-1] = trim(run[-1]);
        }
        run = words.erase(run, next);
    }
}

}  // namespace

ExitState exit_state_of(const Task& task) {
    ExitState exit_state{.exited = task.exit.has_value(),
                         .detached = std::ranges::any_of(task.execs, &TaskExec::detached)};
    if (task.exit && task.exit->wait_status) {
        const auto status = static_cast<int>(*task.exit->wait_status);
        if (WIFSIGNALED(status)) {
            exit_state.signal = WTERMSIG(status);
        } else {
            exit_state.exit_status = WEXITSTATUS(status);
        }
    }
    return exit_state;
}

TaskId awaited_task(const Session& session, CauseId cause) {
    const WaitCause& stored = session.causes[cause];
    const TaskId waker = session.contexts[stored.context].task;
    const bool is_join = stored.reason == WaitReason::lock;
    return stored.waker == WakerKind::exit && !is_join ? session.tasks[waker].process : waker;
}

bool is_command(const Session& session, const Task& task) {
    return task.id != TaskId::none && task.kind == TaskKind::existing && task.creator == TaskId::none &&
           session.recordings[task.recording].scope == Scope::command;
}

void Life::extend(const Life& other) {
    start = std::min(start, other.start);  // An empty one is less than any other.
    end = end && other.end ? std::max(end, other.end) : std::nullopt;
}

Life life_of(const Session& session, const Task& task) {
    const bool saw_start = is_command(session, task) || (task.kind != TaskKind::existing && !task.inferred);
    const bool has_times = session.recordings[task.recording].limits.has_exits;
    return {saw_start && has_times ? std::optional(task.time) : std::nullopt,
            task.exit && !task.exit->inferred ? std::optional(task.exit->time) : std::nullopt};
}

std::string command_line_of(const Task& task) {
    const std::string_view raw = task.execs.empty() ? task.command_line : task.execs.back().command_line;
    if (raw.empty()) {
        return {};
    }
    const bool is_whole = raw.ends_with('\0');
    std::vector<std::string_view> words = split(raw, '\0');
    words.resize(words.size() - (is_whole ? 1 : 0));
    if (task.execs.empty()) {  // Those of an exec are as they were given.
        drop_padding(words);
    }
    std::string text;
    for (const std::string_view word : words) {
        text += (text.empty() ? "" : " ") + shell_word(word, Quoting::for_reading);
    }
    return is_whole ? text : text + "...";
}

bool has_command_lines(const Session& session) {
    return std::ranges::any_of(session.tasks,
                               [](const Task& task) { return !command_line_of(task).empty(); });
}

std::vector<std::string> last_command_lines(const Session& session, bool by_thread) {
    std::vector<std::string> lines(session.tasks.id_limit());
    std::vector<Nanoseconds> latest_exec(lines.size());
    for (const Task& task : session.tasks) {
        const std::uint32_t index = number_of(by_thread ? task.id : task.process);
        if (index == number_of(task.id) ||
            (!task.execs.empty() && task.execs.back().time >= latest_exec[index])) {
            latest_exec[index] = task.execs.empty() ? 0 : task.execs.back().time;
            lines[index] = command_line_of(task);
        }
    }
    return lines;
}

std::optional<std::uint32_t> pid_of(const Session& session, TaskId task) {
    const Task& known = session.tasks[session.tasks[task].folded != 0 ? session.tasks[task].process : task];
    return task == TaskId::none || known.folded != 0 ? std::nullopt : std::optional(known.pid);
}

std::optional<std::uint32_t> tid_of(const Session& session, TaskId task) {
    const Task& known = session.tasks[task];
    return task == TaskId::none || known.folded != 0 ? std::nullopt : std::optional(known.tid);
}

std::string pid_label(const Session& session, TaskId task) {
    const std::optional<std::uint32_t> pid = pid_of(session, task);
    return pid ? std::to_string(*pid) : tid_label(session, session.tasks[task].process);
}

std::string tid_label(const Session& session, TaskId task) {
    const Task& known = session.tasks[task];
    return known.folded != 0 ? "x" + std::to_string(known.folded) : std::to_string(known.tid);
}

std::vector<bool> with_ancestors(const Session& session, std::vector<bool> chosen) {
    for (auto id = static_cast<std::uint32_t>(chosen.size()); id-- > 0;) {
        if (chosen[id]) {
            chosen[number_of(session.tasks[TaskId{id}].creator)] = true;
            chosen[number_of(session.tasks[TaskId{id}].process)] = true;
        }
    }
    return chosen;
}

Family build_family(const Profile& profile, bool by_thread) {
    const auto& tasks = profile.session.tasks;
    const auto member_of = [&](TaskId task) { return number_of(by_thread ? task : tasks[task].process); };
    Family family(tasks.id_limit());
    std::vector<ProcessEnd> ends(family.size());
    std::vector<bool> shown(family.size());
    std::vector<std::string> command_lines = last_command_lines(profile.session, by_thread);
    family[0].own = profile.task_counts[0];
    for (const Task& task : tasks) {
        const std::uint32_t index = member_of(task.id);
        FamilyMember& member = family[index];
        member.own += profile.task_counts[number_of(task.id)];
        shown[index] = shown[index] || profile.chosen_tasks[number_of(task.id)];
        ends[index].add(task);
        member.times += profile.waits.task_times[number_of(task.id)];
        member.life = index == number_of(task.id) ? life_of(profile.session, task) : member.life;
        member.life.extend(life_of(profile.session, task));
        if (index == number_of(task.id)) {
            member.task = &task;
            member.name = by_thread ? task.last_comm : profile.process_names[task.id];
            member.command_line = std::move(command_lines[index]);
        }
    }
    // A creator comes before what it made, so going backwards finishes each member before its parent.
    for (auto index = static_cast<std::uint32_t>(family.size()); index-- > 0;) {
        FamilyMember& member = family[index];
        member.exit_state = ends[index].exit_state();
        member.exit_state.is_known =
            member.task == nullptr || profile.session.recordings[member.task->recording].limits.has_exits;
        member.total += member.own;
        std::ranges::reverse(member.children);
        if (member.task != nullptr && (shown[index] || !member.children.empty())) {
            FamilyMember& parent = family[member_of(member.task->creator)];
            parent.total += member.total;
            parent.children.push_back(TaskId{index});
        }
    }
    return family;
}

}  // namespace op
