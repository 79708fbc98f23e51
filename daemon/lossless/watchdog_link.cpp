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

/// Out of the way of the numbers that the watchdog gets them under.
UniqueFd above_watchdogs(const UniqueFd& fd) {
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

/// One that is stopped guards nothing, so it is killed.
void await_end(int pid) {
    int status = 0;
    while (TEMP_FAILURE_RETRY(waitpid(pid, &status, WUNTRACED)) == pid && WIFSTOPPED(status)) {
        kill(pid, SIGKILL);
    }
}

}  // namespace

void require_pausable(Scope scope) {
    if (scope == Scope::machine) {
        throw Error("--on-overflow=block cannot pause the whole machine, only a command or a cgroup",
                    "Use 'operf COMMAND', give opcontrol a --cgroup, or use --on-overflow=drop.");
    }
    if (scope == Scope::processes) {
        throw Error(
            "--on-overflow=block cannot pause the processes of --pid, which have no cgroup of their own",
            "Use 'operf COMMAND', give their cgroup to 'opcontrol --cgroup', or use "
            "--on-overflow=drop.");
    }
}

WatchdogLink::WatchdogLink(const Target& target)
    : freezer_(claim_freezer(target)),
      // Opened anew, as the target's own descriptor may carry a lock.
      cgroup_(above_watchdogs(UniqueFd{openat(target.cgroup_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)})),
      board_file_(above_watchdogs(UniqueFd{memfd_create(watchdog_name, MFD_CLOEXEC)})) {
    std::array<int, 2> ends{};
    if (ftruncate(board_file_.get(), sizeof(WatchdogBoard)) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0) {
        throw cannot_start();
    }
    channel_.reset(ends[0]);
    far_end_ = above_watchdogs(UniqueFd{ends[1]});
    board_memory_ = MappedMemory(board_file_.get(), sizeof(WatchdogBoard));
    if (!board_memory_) {
        throw cannot_start();
    }
    board_ = std::construct_at(reinterpret_cast<WatchdogBoard*>(board_memory_.bytes().data()));
    const int pid = spawn();
    if (pid < 0) {
        throw cannot_start();
    }
    await_first(pid);
    supervisor_ = std::jthread([this, pid] { supervise(pid); });
}

WatchdogLink::~WatchdogLink() {
    board_->closing = true;
    shutdown(channel_.get(), SHUT_WR);
    supervisor_.join();
}

int WatchdogLink::spawn() const {
    std::string name = watchdog_name;
    std::string recorder = read_link("/proc/self").value_or("");
    const std::array<char*, 3> argv{name.data(), recorder.data(), nullptr};

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, far_end_.get(), watchdog_channel_fd);
    posix_spawn_file_actions_adddup2(&files, board_file_.get(), watchdog_board_fd);
    posix_spawn_file_actions_adddup2(&files, cgroup_.get(), watchdog_cgroup_fd);
    posix_spawn_file_actions_addclosefrom_np(&files, watchdog_cgroup_fd + 1);
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        posix_spawn_file_actions_addopen(&files, standard, "/dev/null", O_RDWR, 0);
    }

    // What is sent to the recorder's process group, terminal or service must not end it first.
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

void WatchdogLink::await_first(int pid) {
    pollfd greeting{channel_.get(), POLLIN};
    while (poll(&greeting, 1, 100) != 1) {
        if (waitpid(pid, nullptr, WNOHANG) != 0) {
            throw Error("the watchdog that --on-overflow=block needs ended as it started",
                        "Check the limits on memory and open files, or use --on-overflow=drop.");
        }
    }
}

void WatchdogLink::supervise(int pid) {
    for (Nanoseconds born = 0;; born = monotonic_now(), pid = spawn()) {
        if (pid > 0) {
            await_end(pid);
        }
        // While none can be kept alive, losing samples is better than leaving the tasks frozen.
        const bool is_failing = pid < 0 || monotonic_now() < born + 100 * millisecond;
        if (is_failing || board_->closing) {
            freezer_.thaw();
            board_->paused.set_running(false, monotonic_now());
            board_->attending = false;
        }
        if (board_->closing) {
            return;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(is_failing ? 200 : 0));
    }
}

void WatchdogLink::pause_at(Nanoseconds time) {
    // It wakes by itself at the time that it last saw.
    const Nanoseconds before = board_->pause_at.exchange(time);
    if (time < before || (board_->attending && time > monotonic_now())) {
        const char byte = 1;
        send(channel_.get(), &byte, 1, MSG_NOSIGNAL);
    }
}

void WatchdogLink::release() {
    pause_at(WatchdogBoard::never);
    for (const Nanoseconds deadline = monotonic_now() + 5 * second;
         board_->attending && monotonic_now() < deadline;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

}  // namespace op
