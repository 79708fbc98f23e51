#include "daemon/control/daemon_link.h"

#include "daemon/output/session_dir.h"
#include "daemon/process/child_process.h"
#include "daemon/process/pidfd.h"
#include "daemon/service/service.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <fmt/format.h>
#include <sys/syscall.h>

#include <csignal>
#include <thread>

namespace op {
namespace {

constexpr auto poll_interval = std::chrono::milliseconds(10);
constexpr Nanoseconds patience = 15 * second;

bool is_other_program(int pid) {
    const std::string name = read_file(fmt::format("/proc/{}/comm", pid)).value_or("");
    return !name.empty() && trim(name) != "oprofiled" && trim(name) != "opcontrol";
}

}  // namespace

std::string program_beside(const std::string& name) {
    const std::string self = read_link("/proc/self/exe").value_or("");
    return self.substr(0, self.size() - base_name(self).size()) + name;
}

DaemonGone::DaemonGone(const std::string& session_dir)
    : Error("the daemon has ended", fmt::format("See samples/oprofiled.log in {}.", session_dir)) {}

DaemonLink::DaemonLink(Directory folder, int pid, std::optional<std::string> status)
    : folder_(std::move(folder)), pid_(pid), status_(std::move(status)) {}

const std::string& DaemonLink::status() const {
    if (!status_) {
        throw Error(fmt::format("the daemon, pid {}, has not answered for 15 seconds", pid_),
                    "It may be stopped, or stuck on a file system. 'opcontrol --shutdown' kills it.");
    }
    return *status_;
}

Settings DaemonLink::settings() const {
    Settings settings = parse_settings(tell({verb::settings}), "the daemon's settings");
    settings.session_dir = session_dir();
    return settings;
}

std::optional<DaemonLink> DaemonLink::find(const std::string& session_dir) {
    if (access((session_dir + "/lock").c_str(), F_OK) != 0 && errno != EACCES) {
        return std::nullopt;
    }
    Directory folder = Directory::open(session_dir);
    const Nanoseconds deadline = monotonic_now() + 4 * patience;
    for (std::optional<int> pid; (pid = RecorderLock::holder(folder));) {
        try {
            if (const std::optional<std::string> status = ask_daemon(folder, {verb::status}, patience)) {
                return DaemonLink(std::move(folder),
                                  RecorderLock::holder(Directory::open(session_dir)).value_or(*pid), status);
            }
        } catch (const Error& error) {
            if (error.error_number() == EAGAIN) {
                return DaemonLink(std::move(folder), *pid, std::nullopt);
            }
            if (error.error_number() != ECONNRESET) {  // It was on its way out.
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

std::optional<DaemonLink> DaemonLink::launch(const Settings& settings) {
    Arguments command = daemon_arguments(settings);
    command.insert(command.begin(), program_beside("oprofiled"));
    std::ignore = std::fflush(stdout);
    ChildProcess starter(command);
    const int reason = starter.release();
    starter.reap(true);
    if (reason != 0) {
        throw os_error("cannot run " + command.front(), reason,
                       "Install opkin whole: oprofiled belongs beside opcontrol.");
    }
    // Even if it failed: that may be because another opcontrol has just started one.
    std::optional<DaemonLink> daemon = find(settings.session_dir);
    if (!daemon && starter.exit_status() == 0) {
        throw DaemonGone(settings.session_dir);
    }
    return daemon;
}

std::string DaemonLink::tell(const ControlRequest& request) const {
    status();
    constexpr Nanoseconds time_to_copy_images = 300 * second;
    try {
        if (std::optional<std::string> reply = ask_daemon(folder_, request, time_to_copy_images)) {
            return std::move(*reply);
        }
    } catch (const Error& error) {
        if (error.error_number() != ECONNRESET) {
            throw;
        }
    }
    throw DaemonGone(folder_.path());
}

void DaemonLink::shut_down() const {
    // The pid in the lock means another process if the daemon is in another pid namespace.
    const UniqueFd process = is_other_program(pid_) ? UniqueFd{} : open_pidfd(pid_);
    const auto ends_in_time = [&] {
        for (const Nanoseconds deadline = monotonic_now() + patience; monotonic_now() < deadline;) {
            if (process ? !is_alive(process) : RecorderLock::holder(folder_) != pid_) {
                return true;
            }
            std::this_thread::sleep_for(poll_interval);
        }
        return false;
    };
    std::exception_ptr failure;
    try {
        if (answers()) {
            tell({verb::shutdown});
        }
    } catch (const DaemonGone&) {
        throw;
    } catch (const Error&) {
        failure = std::current_exception();
    }
    if (!answers() || !ends_in_time()) {
        if (syscall(SYS_pidfd_send_signal, process.get(), SIGKILL, nullptr, 0) != 0 || !ends_in_time()) {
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
