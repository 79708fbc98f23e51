#include "daemon/process/attached_processes.h"

#include "daemon/process/pidfd.h"
#include "daemon/system/proc_scan.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/events/machine.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace op {
namespace {

UniqueFd open_process(std::uint32_t pid) {
    UniqueFd process = open_pidfd(static_cast<pid_t>(pid));
    if (is_alive(process)) {
        return process;
    }
    const int reason = process ? ESRCH : errno;
    if ((reason == EINVAL || reason == ENOENT) && access(fmt::format("/proc/{}", pid).c_str(), F_OK) == 0) {
        throw Error(fmt::format("{} is a thread, not a process", pid),
                    fmt::format("Give the Tgid from /proc/{0}/status, and report with tid:{0}.", pid));
    }
    throw os_error(fmt::format("cannot attach to pid {}", pid), reason, "Give the pid of a running process.");
}

/// Opening /proc/PID/maps needs the same permission as attaching a perf event.
bool is_forbidden(std::uint32_t pid) {
    return !UniqueFd{open(fmt::format("/proc/{}/maps", pid).c_str(), O_RDONLY | O_CLOEXEC)} &&
           errno == EACCES;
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
        pidfds_.push_back(open_process(pid));
    }
}

Target AttachedProcesses::target() const {
    return {.scope = Scope::processes,
            .description = fmt::format("pid {}", fmt::join(pids_, ",")),
            .list_tasks = [pids = pids_] { return list_threads(pids); },
            .pids = pids_};
}

Target AttachedProcesses::family_target() {
    Target family = target();
    if (may_sample_cpus() && std::ranges::none_of(pids_, is_forbidden)) {
        family.list_tasks = nullptr;
    } else {
        family.list_tasks = [this] { return list_threads(scan_family()); };
    }
    return family;
}

std::vector<std::uint32_t> AttachedProcesses::scan_family() {
    warnings_.clear();
    std::vector<std::uint32_t> family;
    for (const std::uint32_t pid : with_descendants(pids_)) {
        const bool is_permitted = !is_forbidden(pid);
        if (const auto stat = is_permitted ? std::nullopt : read_process_stat(pid); stat && !stat->exited) {
            warnings_.push_back(
                {"detached",
                 fmt::format("'{}' is not sampled, as it is another user's or setuid; as root it is",
                             stat->comm)});
        }
        // One that the user named stays, so that failing to attach to it is an error.
        if (is_permitted || std::ranges::binary_search(pids_, pid)) {
            family.push_back(pid);
        }
    }
    return family;
}

int AttachedProcesses::live_pidfd() {
    while (!pidfds_.empty() && !is_alive(pidfds_.back())) {
        pidfds_.pop_back();
    }
    return pidfds_.empty() ? -1 : pidfds_.back().get();
}

}  // namespace op
