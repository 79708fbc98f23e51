// The journal's entries: what happened to each task, whether or not it was ever sampled.
#pragma once

#include "libop/base/clock.h"
#include "libop/format/ids.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace op {

enum class TaskKind : std::uint8_t { unknown = 0, existing = 1, fork = 2, vfork = 3, clone = 4 };

/// By flags, never by system call: glibc's fork() calls clone, and posix_spawn() calls clone3.
[[nodiscard]] TaskKind classify_clone(std::uint64_t flags);
[[nodiscard]] std::string_view task_kind_name(TaskKind kind);

/// How a task came to be. A task is described once.
struct TaskStart {
    TaskId id{};
    TaskId creator{};  ///< The thread that called clone(). For an `existing` task, its parent or leader.
    TaskId process{};  ///< The process's first task.
    TaskKind kind = TaskKind::unknown;
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    Nanoseconds time = 0;
    std::string comm;
    std::optional<std::uint64_t> clone_flags;
    std::optional<std::uint32_t> system_call;
    bool kernel_thread = false;
    bool inferred = false;     ///< Its creation was missed; this comes from /proc.
    Nanoseconds born = 0;      ///< On CLOCK_BOOTTIME, to about 10 ms. It identifies a task across recordings.
    std::string command_line;  ///< Of a process that was found running. As in TaskExec.
    /// If not 0, this stands for that many dead sibling tasks, and its pid and tid are 0.
    std::uint32_t folded = 0;
};

struct TaskRename {
    TaskId task{};
    Nanoseconds time = 0;
    std::string comm;
};

/// From here on the task's tid is its process's pid, even if it was not the leader.
struct TaskExec {
    TaskId task{};
    Nanoseconds time = 0;
    std::string comm;
    std::string executable;
    std::string command_line;  ///< Arguments, each ended by a NUL, except a last one that was cut.
    bool detached = false;     ///< The kernel stopped sampling the task here.
};

struct TaskExit {
    TaskId task{};
    Nanoseconds time = 0;
    std::optional<std::uint32_t> wait_status;  ///< As from waitpid().
    bool inferred = false;
};

/// One block of the journal. Starts apply first, then the rest by time.
struct JournalPage {
    std::vector<TaskStart> starts;
    std::vector<TaskRename> renames;
    std::vector<TaskExec> execs;
    std::vector<TaskExit> exits;

    [[nodiscard]] std::size_t size() const {
        return starts.size() + renames.size() + execs.size() + exits.size();
    }
};

}  // namespace op
