// What /proc says of running processes, above all of those whose beginning the recorder did not see.
#pragma once

#include "daemon/records/records.h"

#include <string_view>

namespace op {

struct ThreadSnapshot {
    std::uint32_t tid = 0;
    std::string comm;
    std::string cgroup;
    Nanoseconds born = 0;  ///< On CLOCK_BOOTTIME.
    bool exited = false;   ///< A leader stays in /proc until its last thread has gone.
};

struct ProcessSnapshot {
    std::uint32_t pid = 0;
    std::uint32_t parent_pid = 0;
    bool kernel_thread = false;
    std::string executable;
    std::string command_line;             ///< Not read here, as it may hold secrets.
    std::vector<ThreadSnapshot> threads;  ///< The leader first.
    std::vector<CodeMapped> mappings;
    Nanoseconds time = 0;       ///< Just after the mappings were read.
    bool has_our_view = false;  ///< It has the recorder's root directory and mounts.
};

/// False if /proc is missing or shows another pid namespace, whose numbers mean other processes.
[[nodiscard]] bool proc_shows_our_pids();

/// The names in a directory that are numbers.
[[nodiscard]] std::vector<std::uint32_t> numbered_entries(const std::string& directory);
[[nodiscard]] std::vector<std::uint32_t> list_processes();
[[nodiscard]] std::vector<std::uint32_t> list_threads(std::uint32_t pid);
[[nodiscard]] std::vector<std::uint32_t> list_threads(const std::vector<std::uint32_t>& pids);

/// Those processes and all that descend from them, parents first. This process is left out.
[[nodiscard]] std::vector<std::uint32_t> with_descendants(std::vector<std::uint32_t> pids);

/// Every thread of every process.
[[nodiscard]] std::vector<TaskRef> list_tasks();

/// Empty if it has no live thread.
[[nodiscard]] std::optional<ProcessSnapshot> read_process(std::uint32_t pid);
/// The same without its threads, which may be thousands. Any living task of the process will do.
[[nodiscard]] ProcessSnapshot read_process_mappings(TaskRef task);

/// Whether a living task is in the recorder's mount namespace.
[[nodiscard]] bool shares_our_mounts(std::uint32_t tid);

/// From a file of /proc with lines like "Pid:\t7". Empty if the file or the line is missing.
[[nodiscard]] std::optional<std::uint64_t> read_proc_field(const std::string& path, std::string_view key,
                                                           int base = 10);

/// The task's signal mask.
[[nodiscard]] std::optional<std::uint64_t> read_blocked_signals(std::uint32_t tid);

/// Without the " (deleted)" that the kernel adds.
[[nodiscard]] std::string plain_path(std::string_view path);

/// The executable mappings in the text of /proc/PID/maps. Anonymous code right after a part of a
/// file comes with the next part of that file beneath it, as it may be a copy of that.
[[nodiscard]] std::vector<CodeMapped> parse_maps(std::string_view maps, TaskRef task);

/// The mapping of any kind that starts there, in the text of /proc/PID/maps.
[[nodiscard]] std::optional<CodeMapped> find_in_maps(std::string_view maps, RuntimeAddress start);

struct TaskStat {
    std::string comm;
    bool exited = false;
    bool runnable = false;
    bool kernel_thread = false;
    std::uint32_t parent_pid = 0;
    std::uint64_t start_ticks = 0;
    std::uint64_t user_ticks = 0;  ///< Both with those of reaped children.
    std::uint64_t system_ticks = 0;
    std::size_t arguments_size = 0;  ///< 0 if the kernel will not say.
    std::uint64_t end_code = 0;      ///< This and the next likewise, or until an exec has finished.
    std::uint64_t start_stack = 0;
};

[[nodiscard]] std::optional<TaskStat> parse_task_stat(std::string_view stat);
/// Of one thread. Empty if it has gone.
[[nodiscard]] std::optional<TaskStat> read_task_stat(TaskRef task);
/// Of a whole process. Empty if it has been reaped.
[[nodiscard]] std::optional<TaskStat> read_process_stat(std::uint32_t pid);

/// Whether one of its threads is running, or waiting for a CPU.
[[nodiscard]] bool is_runnable(std::uint32_t pid);

}  // namespace op
