#include "daemon/lossless/watchdog.h"

#include "daemon/lossless/cgroup_freezer.h"
#include "daemon/lossless/command_cgroup.h"
#include "daemon/lossless/watchdog_state.h"
#include "daemon/system/cgroup_tree.h"
#include "daemon/system/mapped_memory.h"
#include "libop/base/file_io.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <array>
#include <thread>
#include <tuple>

namespace op {
namespace {

/// The watchdog must get a CPU however busy the machine is. Both calls are best effort.
void raise_priority() {
    constexpr int niceness = -20;
    setpriority(PRIO_PROCESS, 0, niceness);
    const sched_param lowest_real_time{.sched_priority = 1};
    sched_setscheduler(0, SCHED_FIFO, &lowest_real_time);
}

class Watchdog {
public:
    explicit Watchdog(const std::string& recorder)
        : recorder_proc_directory_("/proc/" + recorder),
          memory_(watchdog_state_fd, sizeof(WatchdogState)),
          state_(reinterpret_cast<WatchdogState*>(memory_.bytes().data())),
          freezer_(watchdog_cgroup_fd),
          directory_(read_link(descriptor_path(watchdog_cgroup_fd)).value_or("")) {
        if (!memory_ || !freezer_) {
            throw Error("this is a part of --on-overflow=block", "Run operf or opcontrol instead.");
        }
        const std::optional<CgroupTree> tree = find_cgroup_tree();
        name_ = tree ? tree->name_of(directory_).value_or("") : "";
        others_writes_ = freezer_.watch_for_others();
    }

    void run() {
        const char ready = 1;
        send(watchdog_channel_fd, &ready, 1, MSG_NOSIGNAL);
        while (wait_for_recorder(apply_deadline())) {
        }
        resume();
        // A dying recorder's fds close one by one, so its cgroup lock may outlast the channel.
        for (int tries_left = 500; !state_->closing && tries_left > 0; --tries_left) {
            if (CommandCgroup::remove_if_abandoned(directory_)) {
                break;
            }
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
    }

private:
    /// The watchdog or the recorder may have been moved into the cgroup, and then nothing would thaw it.
    [[nodiscard]] bool would_freeze_us() const {
        return !name_.empty() && (is_within_cgroup(cgroup_of_task("/proc/self"), name_) ||
                                  is_within_cgroup(cgroup_of_task(recorder_proc_directory_), name_));
    }

    void pause() {
        if (would_freeze_us()) {
            freezer_.thaw();
            set_paused(false);
        } else {
            set_paused(freezer_.freeze());
        }
    }

    void resume() {
        freezer_.thaw();
        set_paused(false);
        state_->pausing = false;
    }

    void set_paused(bool on) {
        state_->pauses += on && !state_->paused.is_running() ? 1 : 0;
        state_->paused.set_running(on, monotonic_now());
    }

    /// Pauses or resumes the tasks as the recorder asks. Returns how soon to check again.
    Nanoseconds apply_deadline() {
        // Set the flag before reading the deadline again, so that a recorder which moves it knows to wake us.
        if (state_->pause_at <= monotonic_now()) {
            state_->pausing = true;
        }
        const Nanoseconds pause_at = state_->pause_at;
        if (state_->pausing && pause_at <= monotonic_now()) {
            pause();
            return 100 * millisecond;
        }
        if (state_->pausing) {
            resume();
        }
        return std::min(pause_at - std::min(pause_at, monotonic_now()), 60 * second);
    }

    /// False once the recorder has exited.
    [[nodiscard]] bool wait_for_recorder(Nanoseconds timeout_ns) const {
        std::array<pollfd, 2> waiting{
            {{watchdog_channel_fd, POLLIN}, {state_->pausing ? others_writes_ : -1, POLLIN}}};
        const timespec timeout{static_cast<time_t>(timeout_ns / second),
                               static_cast<long>(timeout_ns % second)};
        ppoll(waiting.data(), waiting.size(), &timeout, nullptr);
        if (waiting[0].revents == 0) {
            return true;
        }
        std::array<char, 256> bytes{};
        const ssize_t count = read(watchdog_channel_fd, bytes.data(), bytes.size());
        return count > 0 || (count < 0 && errno == EAGAIN);
    }

    std::string recorder_proc_directory_;
    MappedMemory memory_;
    WatchdogState* state_;
    CgroupFreezer freezer_;
    std::string directory_;
    std::string name_;
    int others_writes_ = -1;
};

int watchdog(const Arguments& arguments) {
    prctl(PR_SET_NAME, watchdog_name);
    std::ignore = chdir("/");
    Watchdog process(arguments.empty() ? "" : arguments.front());
    raise_priority();
    process.run();
    return 0;
}

}  // namespace

int run_recorder(std::string_view name, int argc, char** argv, int (*body)(const Arguments&)) {
    const bool is_watchdog = argc > 0 && std::string_view(*argv) == watchdog_name;
    return is_watchdog ? run_tool(watchdog_name, argc, argv, watchdog) : run_tool(name, argc, argv, body);
}

}  // namespace op
