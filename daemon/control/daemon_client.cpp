#include "daemon/control/daemon_client.h"

#include "daemon/output/session_dir.h"
#include "daemon/process/child_process.h"
#include "daemon/process/pidfd.h"
#include "daemon/system/proc_scan.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <fmt/format.h>
#include <sys/syscall.h>

#include <csignal>
#include <thread>

namespace op {
namespace {

constexpr auto poll_interval = std::chrono::milliseconds(10);
constexpr Nanoseconds reply_timeout = 15 * second;

bool is_other_program(int pid) {
    const std::string name = read_file(fmt::format("/proc/{}/comm", pid)).value_or("");
    return !name.empty() && trim(name) != "oprofiled" && trim(name) != "opcontrol";
}

}  // namespace

DaemonGone::DaemonGone(const std::string& session_dir)
    : Error("the daemon has ended", fmt::format("See samples/oprofiled.log in {}.", session_dir)) {}

DaemonClient::DaemonClient(Directory directory, int pid, std::optional<std::string> status)
    : directory_(std::move(directory)), pid_(pid), status_(std::move(status)) {}

const std::string& DaemonClient::status() const {
    if (!status_) {
        throw Error(fmt::format("the daemon, pid {}, has not answered for 15 seconds", pid_),
                    "It may be stopped, or stuck on a file system. 'opcontrol --shutdown' kills it.");
    }
    return *status_;
}

Settings DaemonClient::settings() const {
    Settings settings = parse_settings(send({verb::settings}), "the daemon's settings");
    settings.session_dir = session_dir();
    return settings;
}

std::optional<DaemonClient> DaemonClient::find(const std::string& session_dir) {
    if (access((session_dir + "/lock").c_str(), F_OK) != 0 && errno != EACCES) {
        return std::nullopt;
    }
    Directory directory = Directory::open(session_dir);
    const Nanoseconds deadline = monotonic_now() + 4 * reply_timeout;
    for (std::optional<int> pid; (pid = RecorderLock::holder(directory));) {
        try {
            if (const std::optional<std::string> status =
                    ask_daemon(directory, {verb::status}, reply_timeout)) {
                return DaemonClient(std::move(directory),
                                    RecorderLock::holder(Directory::open(session_dir)).value_or(*pid),
                                    status);
            }
        } catch (const Error& error) {
            if (error.error_number() == EAGAIN) {
                return DaemonClient(std::move(directory), *pid, std::nullopt);
            }
            if (error.error_number() != ECONNRESET) {  // A reset means that it was exiting.
                throw;
            }
        }
        if (is_other_program(*pid) || monotonic_now() > deadline) {
            break;
        }
        std::this_thread::sleep_for(poll_interval);
    }
    return std::nullopt;
}

std::optional<DaemonClient> DaemonClient::launch(const Settings& settings) {
    Arguments command = daemon_arguments(settings);
    command.insert(command.begin(), sibling_program("oprofiled"));
    std::ignore = std::fflush(stdout);
    ChildProcess launcher(command);
    const int reason = launcher.release();
    launcher.reap(true);
    if (reason != 0) {
        throw os_error("cannot run " + command.front(), reason,
                       "Install opkin whole: oprofiled belongs beside opcontrol.");
    }
    // Look even after a failure, which may mean that another opcontrol has just started a daemon.
    std::optional<DaemonClient> daemon = find(settings.session_dir);
    if (!daemon && launcher.exit_status() == 0) {
        throw DaemonGone(settings.session_dir);
    }
    return daemon;
}

std::string DaemonClient::send(const ControlRequest& request) const {
    status();
    constexpr Nanoseconds image_copy_timeout = 300 * second;
    try {
        if (std::optional<std::string> reply = ask_daemon(directory_, request, image_copy_timeout)) {
            return std::move(*reply);
        }
    } catch (const Error& error) {
        if (error.error_number() != ECONNRESET) {
            throw;
        }
    }
    throw DaemonGone(directory_.path());
}

void DaemonClient::shut_down() const {
    // If the daemon is in another pid namespace, the pid in its lock names some other process here.
    const UniqueFd pidfd = is_other_program(pid_) ? UniqueFd{} : open_pidfd(pid_);
    const auto exits_in_time = [&] {
        for (const Nanoseconds deadline = monotonic_now() + reply_timeout; monotonic_now() < deadline;) {
            // A thread that hangs on a FUSE file system cannot be killed, but by now it holds nothing.
            const bool is_exiting =
                !pidfd || read_process_stat(static_cast<std::uint32_t>(pid_)).value_or(TaskStat{}).exited;
            if ((pidfd && !is_alive(pidfd)) || (is_exiting && RecorderLock::holder(directory_) != pid_)) {
                return true;
            }
            std::this_thread::sleep_for(poll_interval);
        }
        return false;
    };
    std::exception_ptr failure;
    try {
        if (responds()) {
            send({verb::shutdown});
        }
    } catch (const DaemonGone&) {
        throw;
    } catch (const Error&) {
        failure = std::current_exception();
    }
    if (!responds() || !exits_in_time()) {
        if (syscall(SYS_pidfd_send_signal, pidfd.get(), SIGKILL, nullptr, 0) != 0 || !exits_in_time()) {
            throw Error(fmt::format("the daemon, pid {}, does not end", pid_),
                        "It may be stuck on a file system.");
        }
        notice("the daemon did not end within 15 seconds, and was killed; its last samples may be missing");
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

}  // namespace op
