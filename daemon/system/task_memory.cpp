#include "daemon/system/task_memory.h"

#include "daemon/system/proc_scan.h"
#include "libop/base/file_io.h"

#include <fmt/format.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace op {

bool kernel_shows_shared_memory(std::uint32_t creator_tid, std::uint32_t child_pid) {
    // Zombies and kernel threads have no memory, and so compare equal. Nor have they an executable.
    return syscall(SYS_kcmp, creator_tid, child_pid, KCMP_VM, 0, 0) == 0 && proc_shows_our_pids() &&
           read_link(fmt::format("/proc/{}/exe", child_pid)).has_value();
}

}  // namespace op
