#include "daemon/control/daemon_link.h"

#include "daemon/control/child_process.h"
#include "daemon/control/service.h"
#include "daemon/session/session_dir.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>

#include <csignal>
#include <thread>

namespace op {
namespace {

constexpr auto poll_interval = std::chrono::milliseconds(10);
constexpr Nanoseconds patience = 15 * second;

/// The one beside this program, so that any prefix works and PATH does not matter.
std::string daemon_program() {
    const std::string self = read_link("/proc/self/exe").value_or("");
    return self.substr(0, self.size() - base_name(self).size()) + "oprofiled";
}

bool is_other_program(int pid) {
    const std::string name = read_file(fmt::format("/proc/{}/comm", pid)).value_or("");
    return !name.empty() && trim(name) != "oprofiled" && trim(name) != "opcontrol";
}

}  // namespace

DaemonLink::DaemonLink(Directory folder, int pid, std::string_view status)
    : folder_(std::move(folder)),
      pid_(pid),
      is_sampling_(status.starts_with("running")),
      details_(status.substr(status.find('\n') + 1)) {}

std::optional<DaemonLink> DaemonLink::find(const std::string& session_dir) {
    if (access((session_dir + "/lock").c_str(), F_OK) != 0 && errno != EACCES) {
        return std::nullopt;
    }
    Directory folder = Directory::open(session_dir);
    const Nanoseconds deadline = monotonic_now() + 4 * patience;
    for (std::optional<int> pid; (pid = RecorderLock::holder(folder));) {
        try {
            if (const std::optional<std::string> status = ask_daemon(folder, {verb::status})) {
                return DaemonLink(std::move(folder),
                                  RecorderLock::holder(Directory::open(session_dir)).value_or(*pid), *status);
            }
        } catch (const Error& error) {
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
    command.insert(command.begin(), daemon_program());
    std::ignore = std::fflush(stdout);
    ChildProcess starter(command);
    const int reason = starter.release();
    starter.reap(true);
    if (reason != 0) {
        throw os_error("cannot run " + command.front(), reason,
                       "Install opkin whole: oprofiled belongs beside opcontrol.");
    }
    // Even if it failed: that may be because another opcontrol has just started one.
    return find(settings.session_dir);
}

void DaemonLink::tell(const ControlRequest& request) const {
    if (!ask_daemon(folder_, request)) {
        throw Error("the daemon has ended", fmt::format("See samples/oprofiled.log in {}.", folder_.path()));
    }
}

void DaemonLink::shut_down() const {
    // The pid in the lock means another process if the daemon is in another pid namespace.
    const UniqueFd process{is_other_program(pid_) ? -1 : static_cast<int>(syscall(SYS_pidfd_open, pid_, 0))};
    std::optional<Error> failure;
    try {
        tell({verb::shutdown});
    } catch (const Error& error) {
        failure = error;
    }
    const auto has_ended = [&] {
        pollfd ended{process.get(), POLLIN};
        return process ? poll(&ended, 1, 0) == 1 : RecorderLock::holder(folder_) != pid_;
    };
    for (const Nanoseconds deadline = monotonic_now() + patience; !has_ended();) {
        if (monotonic_now() > deadline) {
            syscall(SYS_pidfd_send_signal, process.get(), SIGKILL, nullptr, 0);
            throw Error("the daemon did not end within 15 seconds, and was killed",
                        "Its last samples may be missing.");
        }
        std::this_thread::sleep_for(poll_interval);
    }
    if (failure) {
        throw Error(*failure);
    }
}

}  // namespace op
