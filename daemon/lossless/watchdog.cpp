#include "daemon/lossless/watchdog.h"

#include "daemon/lossless/cgroup_freezer.h"
#include "daemon/lossless/command_cgroup.h"
#include "daemon/lossless/watchdog_board.h"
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

/// It must get a CPU however many tasks want one. Both are wishes.
void take_priority() {
    constexpr int niceness = -20;
    setpriority(PRIO_PROCESS, 0, niceness);
    const sched_param lowest_real_time{.sched_priority = 1};
    sched_setscheduler(0, SCHED_FIFO, &lowest_real_time);
}

class Watchdog {
public:
    explicit Watchdog(const std::string& recorder)
        : recorder_folder_("/proc/" + recorder),
          memory_(watchdog_board_fd, sizeof(WatchdogBoard)),
          board_(reinterpret_cast<WatchdogBoard*>(memory_.bytes().data())),
          freezer_(watchdog_cgroup_fd),
          folder_(read_link(descriptor_path(watchdog_cgroup_fd)).value_or("")) {
        if (!memory_ || !freezer_) {
            throw Error("this is a part of --on-overflow=block", "Run operf or opcontrol instead.");
        }
        const std::optional<CgroupTree> tree = find_cgroup_tree();
        name_ = tree ? tree->name_of(folder_).value_or("") : "";
        others_writes_ = freezer_.watch_for_others();
    }

    void run() {
        const char greeting = 1;
        send(watchdog_channel_fd, &greeting, 1, MSG_NOSIGNAL);
        while (wait_for_recorder(follow_board())) {
        }
        resume();
        // Its descriptors close one by one, so its lock on a command's cgroup may outlast the channel.
        for (int tries_left = 500; !board_->closing && tries_left > 0; --tries_left) {
            if (CommandCgroup::remove_if_abandoned(folder_)) {
                break;
            }
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
    }

private:
    /// Someone may have moved either of us in since the start, and nothing would thaw it then.
    [[nodiscard]] bool would_freeze_us() const {
        return !name_.empty() && (is_within_cgroup(cgroup_of_task("/proc/self"), name_) ||
                                  is_within_cgroup(cgroup_of_task(recorder_folder_), name_));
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
        board_->attending = false;
    }

    void set_paused(bool on) {
        board_->pauses += on && !board_->paused.is_running() ? 1 : 0;
        board_->paused.set_running(on, monotonic_now());
    }

    /// Returns how soon to look again.
    Nanoseconds follow_board() {
        // Said before the time is read again, so that a recorder which has just moved it knows to tell us.
        if (board_->pause_at <= monotonic_now()) {
            board_->attending = true;
        }
        const Nanoseconds pause_at = board_->pause_at;
        if (board_->attending && pause_at <= monotonic_now()) {
            pause();
            return 100 * millisecond;
        }
        if (board_->attending) {
            resume();
        }
        return std::min(pause_at - std::min(pause_at, monotonic_now()), 60 * second);
    }

    /// False once it has gone.
    [[nodiscard]] bool wait_for_recorder(Nanoseconds most) const {
        std::array<pollfd, 2> waiting{
            {{watchdog_channel_fd, POLLIN}, {board_->attending ? others_writes_ : -1, POLLIN}}};
        const timespec timeout{static_cast<time_t>(most / second), static_cast<long>(most % second)};
        ppoll(waiting.data(), waiting.size(), &timeout, nullptr);
        if (waiting[0].revents == 0) {
            return true;
        }
        std::array<char, 256> bytes{};
        const ssize_t count = read(watchdog_channel_fd, bytes.data(), bytes.size());
        return count > 0 || (count < 0 && errno == EAGAIN);
    }

    std::string recorder_folder_;
    MappedMemory memory_;
    WatchdogBoard* board_;
    CgroupFreezer freezer_;
    std::string folder_;
    std::string name_;
    int others_writes_ = -1;
};

int watchdog(const Arguments& arguments) {
    prctl(PR_SET_NAME, watchdog_name);
    std::ignore = chdir("/");
    Watchdog dog(arguments.empty() ? "" : arguments.front());
    take_priority();
    dog.run();
    return 0;
}

}  // namespace

int run_recorder(std::string_view name, int argc, char** argv, int (*body)(const Arguments&)) {
    const bool is_watchdog = argc > 0 && std::string_view(*argv) == watchdog_name;
    return is_watchdog ? run_tool(watchdog_name, argc, argv, watchdog) : run_tool(name, argc, argv, body);
}

}  // namespace op
