// The names under which processes were started. Threads, and the names that they give themselves, do not
// split a flame graph.
#pragma once

#include "pp/profile/profile.h"

#include <set>

namespace op {

struct ProgramName {
    std::string_view name;  ///< As exec named the process: "python3".
    std::string_view file;  ///< The executable's base name: "python3.11". Empty if unknown.
};

/// Its results point into the profile.
class ProgramNames {
public:
    explicit ProgramNames(const Profile& profile);

    /// What was running at the time. Without tasks, as in a fleet, it goes by its file.
    [[nodiscard]] ProgramName of(const StackEntry& stack) const;

    /// What the process ran last.
    [[nodiscard]] ProgramName last_of(TaskId process) const;

private:
    /// Of the creator's process, when it made `task`. Null if unknown.
    [[nodiscard]] const TaskExec* inherited_by(const Task& task) const;

    const Profile* profile_;
    std::vector<std::vector<const TaskExec*>> execs_;  ///< By process, from the one that it inherited.
    std::vector<std::string_view> sampled_files_;      ///< By process: the executable of its last context.
    std::set<std::string_view> executables_;
};

/// Also for an owner that has only a task.
[[nodiscard]] TaskId process_of_owner(const Session& session, const Owner& owner);

}  // namespace op
