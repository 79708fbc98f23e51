#include "daemon/control/attached_processes.h"

#include "daemon/track/proc_scan.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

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

/// The kernel's split of their time and their reaped children's. Nothing for those that have gone.
CpuTime split_of(const std::vector<std::uint32_t>& pids) {
    CpuTime sum;
    for (const std::uint32_t pid : pids) {
        const TaskStat stat =
            parse_task_stat(read_file(fmt::format("/proc/{}/stat", pid)).value_or("")).value_or(TaskStat{});
        sum.user += stat.user_ticks;
        sum.system += stat.system_ticks;
    }
    return sum;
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
    const auto list_tasks = [pids = pids_] {
        std::vector<std::uint32_t> tids;
        for (const std::uint32_t pid : pids) {
            std::ranges::move(list_threads(pid), std::back_inserter(tids));
        }
        return tids;
    };
    return {.scope = Scope::processes,
            .description = "pid " + join(numbers, ","),
            .list_tasks = list_tasks,
            .pids = pids_};
}

CpuMeter AttachedProcesses::cpu_meter() const {
    // /proc counts children that were there before, and forgets a process that has ended. So the events'
    // own running time gives the total, and /proc only how it divides.
    return [pids = pids_, before = split_of(pids_), charged = CpuTime{},
            user_share = std::optional<double>()](Nanoseconds running) mutable {
        const CpuTime now = split_of(pids);
        const std::uint64_t user = now.user - std::min(now.user, before.user);
        const std::uint64_t system = now.system - std::min(now.system, before.system);
        if (user + system != 0) {
            user_share = static_cast<double>(user) / static_cast<double>(user + system);
        }
        before = now;
        if (user_share) {
            const Nanoseconds growth = running - std::min(running, charged.user + charged.system);
            const auto user_growth = static_cast<Nanoseconds>(static_cast<double>(growth) * *user_share);
            charged = {charged.user + user_growth, charged.system + growth - user_growth};
        }
        return std::optional(charged);
    };
}

int AttachedProcesses::next_to_end() {
    while (!running_.empty() && has_ended(running_.back())) {
        running_.pop_back();
    }
    return running_.empty() ? -1 : running_.back().get();
}

}  // namespace op
