// The family tree with its costs: a member for each process, or for each task.
#pragma once

#include "pp/profile/profile.h"

namespace op {

/// How a task or a process ended, as far as the journal knows.
struct ExitState {
    bool exited = false;
    bool detached = false;
    bool is_known = true;  ///< False if its recording has no exits.
    std::optional<std::uint32_t> exit_status;
    std::optional<std::uint32_t> signal;
};

[[nodiscard]] ExitState exit_state_of(const Task& task);

/// Whether it is the first task of a command that operf ran.
[[nodiscard]] bool is_command(const Session& session, const Task& task);

/// The task that ended a wait. The end of a process counts as its first task's doing, since it is chance
/// which of its threads exits last.
[[nodiscard]] TaskId awaited_task(const Session& session, CauseId cause);

/// Since the start of the recording that first saw a task. Each is empty if it was not seen.
struct Life {
    std::optional<Nanoseconds> start;
    std::optional<Nanoseconds> end;

    /// Makes it reach from the earlier start to the later end.
    void extend(const Life& other);
};

[[nodiscard]] Life life_of(const Session& session, const Task& task);

/// Its last command line, quoted for a shell. Empty if none was recorded.
[[nodiscard]] std::string command_line_of(const Task& task);
[[nodiscard]] bool has_command_lines(const Session& session);

/// By task id: the last command line of each task, or of each process under its first task.
[[nodiscard]] std::vector<std::string> last_command_lines(const Session& session, bool by_thread);

/// Empty for the unknown task, and for one that stands for several. A folded thread has its process's pid.
[[nodiscard]] std::optional<std::uint32_t> pid_of(const Session& session, TaskId task);
[[nodiscard]] std::optional<std::uint32_t> tid_of(const Session& session, TaskId task);

/// The number, or "x12" for a node that stands for twelve tasks.
[[nodiscard]] std::string pid_label(const Session& session, TaskId task);
[[nodiscard]] std::string tid_label(const Session& session, TaskId task);

/// By task id: those that are `chosen`, with their processes and all their ancestors.
[[nodiscard]] std::vector<bool> with_ancestors(const Session& session, std::vector<bool> chosen);

struct FamilyMember {
    const Task* task = nullptr;  ///< For a process, its first task.
    std::string name;
    std::string command_line;
    ExitState exit_state;
    Life life;
    TaskTimes times;  ///< With --wall.
    Count own;
    Count total;
    std::vector<TaskId> children;  ///< In order of creation.
};

/// By task id. `none` is above the roots, and its own cost is that of samples whose task is unknown.
/// A member that the query did not choose is left out, unless it is the ancestor of one that it did.
using Family = std::vector<FamilyMember>;

/// The query must have counted tasks.
[[nodiscard]] Family build_family(const Profile& profile, bool by_thread);

}  // namespace op
