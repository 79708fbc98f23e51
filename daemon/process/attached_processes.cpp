#include "daemon/process/attached_processes.h"

#include "daemon/system/proc_scan.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/events/machine.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>

namespace op {
namespace {

bool has_ended(const UniqueFd& process) {
    pollfd ended{process.get(), POLLIN};
    return poll(&ended, 1, 0) == 1;
}

UniqueFd open_process(std::uint32_t pid) {
    UniqueFd process{static_cast<int>(syscall(SYS_pidfd_open, pid, 0))};
    if (process && !has_ended(process)) {
        return process;
    }
    const int reason = process ? ESRCH : errno;
    if ((reason == EINVAL || reason == ENOENT) && access(fmt::format("/proc/{}", pid).c_str(), F_OK) == 0) {
        throw Error(fmt::format("{} is a thread, not a process", pid),
                    fmt::format("Give the Tgid from /proc/{0}/status, and report with tid:{0}.", pid));
    }
    throw os_error(fmt::format("cannot attach to pid {}", pid), reason, "Give the pid of a running process.");
}

/// Opening its mappings takes the same right as attaching an event does.
bool is_forbidden(std::uint32_t pid) {
    return !UniqueFd{open(fmt::format("/proc/{}/maps", pid).c_str(), O_RDONLY | O_CLOEXEC)} &&
           errno == EACCES;
}

std::vector<std::uint32_t> with_permitted_descendants(const std::vector<std::uint32_t>& pids) {
    std::vector<std::uint32_t> family = with_descendants(pids);
    std::erase_if(family, [&](std::uint32_t pid) {
        return !std::ranges::binary_search(pids, pid) && is_forbidden(pid);
    });
    return family;
}

}  // namespace

AttachedProcesses::AttachedProcesses(std::vector<std::uint32_t> pids) : pids_(std::move(pids)) {
    if (!proc_shows_our_pids()) {
        throw Error("/proc is not mounted for this pid namespace, so threads cannot be listed",
                    "Mount it: mount -t proc proc /proc.");
    }
    std::ranges::sort(pids_);
    pids_.erase(std::ranges::unique(pids_).begin(), pids_.end());
    for (const std::uint32_t pid : pids_) {
        running_.push_back(open_process(pid));
    }
}

Target AttachedProcesses::target() const {
    std::vector<std::string> numbers(pids_.size());
    std::ranges::transform(pids_, numbers.begin(), [](std::uint32_t pid) { return std::to_string(pid); });
    return {.scope = Scope::processes,
            .description = "pid " + join(numbers, ","),
            .list_tasks = [pids = pids_] { return list_threads(pids); },
            .pids = pids_};
}

Target AttachedProcesses::family_target(std::vector<Warning>& warnings) const {
    Target family = target();
    if (may_sample_cpus() && std::ranges::none_of(pids_, is_forbidden)) {
        family.list_tasks = nullptr;
        return family;
    }
    family.list_tasks = [pids = pids_] { return list_threads(with_permitted_descendants(pids)); };
    for (const std::uint32_t pid : with_descendants(pids_)) {
        if (const std::optional<TaskStat> stat = read_process_stat(pid);
            stat && !stat->exited && is_forbidden(pid)) {
            warnings.push_back(
                {"detached",
                 fmt::format("'{}' is not sampled, as it is another user's or setuid; as root it is",
                             stat->comm)});
        }
    }
    return family;
}

int AttachedProcesses::next_to_end() {
    while (!running_.empty() && has_ended(running_.back())) {
        running_.pop_back();
    }
    return running_.empty() ? -1 : running_.back().get();
}

}  // namespace op
