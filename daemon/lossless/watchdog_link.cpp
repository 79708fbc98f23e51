#include "daemon/lossless/watchdog_link.h"

#include "daemon/system/cgroup_tree.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

namespace op {
namespace {

Error cannot_start(int reason = errno) {
    return os_error("cannot start the watchdog that --on-overflow=block needs", reason,
                    "Check the limits on processes and open files, or use --on-overflow=drop.");
}

/// Duplicates `fd` above the watchdog's fixed fd numbers, so that spawn()'s dup2 calls cannot overwrite it.
UniqueFd dup_above_watchdog_fds(const UniqueFd& fd) {
    UniqueFd copy{fd ? fcntl(fd.get(), F_DUPFD_CLOEXEC, watchdog_cgroup_fd + 1) : -1};
    if (!copy) {
        throw cannot_start();
    }
    return copy;
}

CgroupFreezer claim_freezer(const Target& target) {
    require_pausable(target.scope);
    const std::string& name = target.cgroup_name;
    if (is_within_cgroup(cgroup_of_task("/proc/self"), name)) {
        throw Error(
            fmt::format("--on-overflow=block would freeze the recorder itself, which is inside the cgroup {}",
                        name),
            "Start it from outside that cgroup, choose one further down, or use --on-overflow=drop.");
    }
    CgroupFreezer freezer(target.cgroup_fd);
    if (!freezer) {
        const int reason = errno;
        throw os_error(
            fmt::format("--on-overflow=block cannot use the freezer of the cgroup {}", name), reason,
            reason == ENOENT
                ? "It needs Linux 5.7 or later, and a cgroup below the root. Use --on-overflow=drop."
                : "Run as root with the cgroup tree mounted writable, or use --on-overflow=drop.");
    }
    freezer.claim(name);
    return freezer;
}

/// A stopped watchdog is useless, so it is killed.
void wait_for_exit(int pid) {
    int status = 0;
    while (TEMP_FAILURE_RETRY(waitpid(pid, &status, WUNTRACED)) == pid && WIFSTOPPED(status)) {
        kill(pid, SIGKILL);
    }
}

}  // namespace

void require_pausable(Scope scope) {
    if (scope == Scope::machine) {
        throw Error("--on-overflow=block cannot pause the whole machine, only a command or a cgroup",
                    "Use 'operf COMMAND', give a --cgroup, or use --on-overflow=drop.");
    }
    if (scope == Scope::processes) {
        throw Error(
            "--on-overflow=block cannot pause the processes of --pid, which have no cgroup of their own",
            "Use 'operf COMMAND', name their cgroup with --cgroup, or use --on-overflow=drop.");
    }
}

WatchdogLink::WatchdogLink(const Target& target)
    : freezer_(claim_freezer(target)),
      // Opened again, as the target's own descriptor may carry a lock.
      cgroup_(dup_above_watchdog_fds(
          UniqueFd{openat(target.cgroup_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)})),
      state_file_(dup_above_watchdog_fds(UniqueFd{memfd_create(watchdog_name, MFD_CLOEXEC)})) {
    std::array<int, 2> ends{};
    if (ftruncate(state_file_.get(), sizeof(WatchdogState)) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0) {
        throw cannot_start();
    }
    channel_.reset(ends[0]);
    watchdog_end_ = dup_above_watchdog_fds(UniqueFd{ends[1]});
    state_memory_ = MappedMemory(state_file_.get(), sizeof(WatchdogState));
    if (!state_memory_) {
        throw cannot_start();
    }
    state_ = std::construct_at(reinterpret_cast<WatchdogState*>(state_memory_.bytes().data()));
    const int pid = spawn();
    if (pid < 0) {
        throw cannot_start();
    }
    wait_until_started(pid);
    supervisor_ = std::jthread([this, pid] { supervise(pid); });
}

WatchdogLink::~WatchdogLink() {
    state_->closing = true;
    shutdown(channel_.get(), SHUT_WR);
    supervisor_.join();
}

int WatchdogLink::spawn() const {
    std::string name = watchdog_name;
    std::string recorder = read_link("/proc/self").value_or("");
    const std::array<char*, 3> argv{name.data(), recorder.data(), nullptr};

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, watchdog_end_.get(), watchdog_channel_fd);
    posix_spawn_file_actions_adddup2(&files, state_file_.get(), watchdog_state_fd);
    posix_spawn_file_actions_adddup2(&files, cgroup_.get(), watchdog_cgroup_fd);
    posix_spawn_file_actions_addclosefrom_np(&files, watchdog_cgroup_fd + 1);
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        posix_spawn_file_actions_addopen(&files, standard, "/dev/null", O_RDWR, 0);
    }

    // A signal to the recorder's process group, terminal or service must not kill the watchdog.
    sigset_t every_signal;
    sigfillset(&every_signal);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &every_signal);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

    pid_t pid = -1;
    const int reason = posix_spawn(&pid, "/proc/self/exe", &files, &attributes, argv.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    errno = reason;
    return reason == 0 ? pid : -1;
}

void WatchdogLink::wait_until_started(int pid) {
    pollfd ready{channel_.get(), POLLIN};
    while (poll(&ready, 1, 100) != 1) {
        if (waitpid(pid, nullptr, WNOHANG) != 0) {
            throw Error("the watchdog that --on-overflow=block needs ended as it started",
                        "Check the limits on memory and open files, or use --on-overflow=drop.");
        }
    }
}

void WatchdogLink::supervise(int pid) {
    for (Nanoseconds started_at = 0;; started_at = monotonic_now(), pid = spawn()) {
        if (pid > 0) {
            wait_for_exit(pid);
        }
        // If no watchdog stays alive, losing samples is better than leaving the tasks frozen.
        const bool is_failing = pid < 0 || monotonic_now() < started_at + 100 * millisecond;
        if (is_failing || state_->closing) {
            freezer_.thaw();
            state_->paused.set_running(false, monotonic_now());
            state_->pausing = false;
        }
        if (state_->closing) {
            return;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(is_failing ? 200 : 0));
    }
}

void WatchdogLink::pause_at(Nanoseconds time) {
    // The watchdog wakes by itself at the old deadline. Wake it only for an earlier one, or to resume.
    const Nanoseconds before = state_->pause_at.exchange(time);
    if (time < before || (state_->pausing && time > monotonic_now())) {
        const char byte = 1;
        send(channel_.get(), &byte, 1, MSG_NOSIGNAL);
    }
}

void WatchdogLink::release() {
    pause_at(WatchdogState::never);
    for (const Nanoseconds deadline = monotonic_now() + 5 * second;
         state_->pausing && monotonic_now() < deadline;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

}  // namespace op
