#include "daemon/system/task_memory.h"

#include "daemon/system/proc_scan.h"
#include "libop/base/file_io.h"
#include "module/opkin_records.h"

#include <fmt/format.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace op {

UniqueFd open_task_memory(TaskRef task) {
    const auto open = [](std::uint32_t id) {
        return proc_shows_our_pids() ? open_regular_file(fmt::format("/proc/{}/mem", id)) : UniqueFd{};
    };
    UniqueFd memory = open(task.tid);
    return memory ? std::move(memory) : open(task.pid);
}

std::string read_task_memory(TaskRef task, RuntimeAddress address, std::size_t size) {
    return read_at(open_task_memory(task).get(), address.value, size);
}

std::string read_task_command_line(std::uint32_t pid) {
    std::string text =
        read_at(open_regular_file(fmt::format("/proc/{}/cmdline", pid)).get(), 0, OPKIN_MAX_ARGUMENTS);
    // If a program has written over the end of its arguments, the kernel reads on into its environment.
    const std::optional<TaskStat> stat = read_process_stat(pid);
    text.resize(std::min(text.size(), stat ? stat->arguments_size : 0));
    return text;
}

bool kernel_shows_shared_memory(std::uint32_t creator_tid, std::uint32_t child_pid) {
    // Zombies and kernel threads have no memory, and so compare equal. Nor have they an executable.
    return syscall(SYS_kcmp, creator_tid, child_pid, KCMP_VM, 0, 0) == 0 && proc_shows_our_pids() &&
           read_link(fmt::format("/proc/{}/exe", child_pid)).has_value();
}

}  // namespace op
