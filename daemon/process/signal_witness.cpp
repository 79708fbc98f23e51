#include "daemon/process/signal_witness.h"

#include "daemon/process/pidfd.h"
#include "daemon/system/proc_scan.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

namespace op {
namespace {

/// A bit mask, with bit 0 for signal 1.
std::uint64_t pending_signals(const std::string& status_path) {
    return read_proc_field(status_path, "ShdPnd:", 16).value_or(0);
}

/// Through a pidfd, since /proc may belong to an outer pid namespace. Empty on failure.
std::string status_path_of(int pid) {
    const UniqueFd process = open_pidfd(pid);
    const std::uint64_t in_proc =
        read_proc_field(fmt::format("/proc/self/fdinfo/{}", process.get()), "Pid:").value_or(0);
    return in_proc != 0 ? fmt::format("/proc/{}/status", in_proc) : "";
}

/// Returns its pid, or 0.
int start_cat(int input, SignalWitness::Group group) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    if (group == SignalWitness::Group::separate) {
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    }
    std::string name = "cat";
    const std::array<char*, 2> words{name.data(), nullptr};
    int pid = 0;
    const int failure = posix_spawn(&pid, "/bin/cat", &files, &attributes, words.data(), &words.back());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure == 0 ? pid : 0;
}

void kill_cat(int pid) {
    if (pid != 0) {
        kill(pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
    }
}

}  // namespace

SignalWitness::~SignalWitness() {
    kill_cat(pid_);
}

void SignalWitness::replace() {
    std::array<int, 2> ends{-1, -1};
    const bool has_pipe = pipe2(ends.data(), O_CLOEXEC) == 0;
    const UniqueFd read_end{ends[0]};
    // Start the new witness before ending the old, so that no signal is missed.
    const int old = std::exchange(pid_, has_pipe ? start_cat(read_end.get(), group_) : 0);
    int number = 1;
    for (std::uint64_t pending = pending_signals(status_path_); pending != 0; pending >>= 1U, ++number) {
        if ((pending & 1U) != 0) {
            seen_at_[number] = monotonic_now();
        }
    }
    kill_cat(old);
    input_.reset(ends[1]);
    status_path_ = status_path_of(pid_);
}

void SignalWitness::update() {
    if (pending_signals(status_path_) != 0) {
        replace();
    }
}

bool SignalWitness::has_seen(int number, Nanoseconds since) const {
    const auto seen = seen_at_.find(number);
    return seen != seen_at_.end() && seen->second >= since;
}

}  // namespace op
