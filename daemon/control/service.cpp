#include "daemon/control/service.h"

#include "daemon/control/child_process.h"
#include "daemon/control/detach.h"
#include "daemon/control/recorder_flags.h"
#include "daemon/control/signals.h"
#include "daemon/session/control_socket.h"
#include "daemon/session/session_dir.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

#include <csignal>

namespace op {
namespace {

void log(std::string_view message) {
    const std::time_t now = std::time(nullptr);
    std::tm parts{};
    std::array<char, 32> stamp{};
    const std::size_t length = std::strftime(stamp.data(), stamp.size(), "%F %T", localtime_r(&now, &parts));
    notice(fmt::format("{} {}", std::string_view(stamp.data(), length), message));
}

Target target_for(const OpenCgroup& cgroup) {
    if (!cgroup.fd) {
        return {};
    }
    return {.scope = Scope::cgroup,
            .description = cgroup.name,
            .cgroup_fd = cgroup.fd.get(),
            .cgroup_name = cgroup.name};
}

class Service {
public:
    explicit Service(const ServiceOptions& options)
        : cgroup_(options.cgroup.empty() ? OpenCgroup{} : open_cgroup(options.cgroup)),
          folder_(options.session_dir),
          recorder_(options.recorder, target_for(cgroup_), folder_.image_store(),
                    cpu_meter_for(target_for(cgroup_))),
          control_(folder_.folder()) {
        if (folder_.had_stale_lock()) {
            notice("removed a stale lock, left by a recorder that was killed");
        }
        announce(recorder_.driver());
        open_session();
        recorder_.set_sampling(options.start);
    }

    [[nodiscard]] UniqueFd open_log() const {
        return folder_.sessions().open_file("oprofiled.log", O_WRONLY | O_CREAT | O_APPEND);
    }

    void run() {
        log(fmt::format("started, pid {}", getpid()));
        std::array<pollfd, 3> waiting{
            {{recorder_.ready_fd(), POLLIN}, {signals_.fd(), POLLIN}, {control_.fd(), POLLIN}}};
        while (!done_) {
            poll(waiting.data(), waiting.size(), -1);
            recorder_.work();
            log_write_error();
            if (waiting[1].revents != 0) {
                obey_signal();
            }
            if (waiting[2].revents != 0 && !done_) {
                control_.serve([this](const ControlRequest& request) { return obey(request); });
            }
        }
        log("stopped");
    }

private:
    void open_session() {
        recorder_.begin_recording();
        recorder_.write_to(folder_.current());
    }

    /// Closes the recording, lets `move` take it away, and carries on in a new one whatever happens.
    void change_session(const std::function<void()>& move) {
        try {
            recorder_.end_recording();
        } catch (const Error& error) {
            log(error.what());  // A full disk must not stand in the way of a reset.
        }
        try {
            move();
        } catch (const Error&) {
            open_session();
            throw;
        }
        open_session();
    }

    void dump() {
        recorder_.dump();
        if (const std::string problem = recorder_.totals().write_error; !problem.empty()) {
            throw Error(
                problem,
                "Make room there, or use 'opcontrol --reset'. What cannot be stored is counted as lost.");
        }
    }

    std::string obey(const ControlRequest& request) {
        if (request.verb == verb::status) {
            return status();
        }
        if (request.verb == verb::start || request.verb == verb::stop) {
            recorder_.set_sampling(request.verb == verb::start);
        } else if (request.verb == verb::dump) {
            dump();
        } else if (request.verb == verb::reset) {
            change_session([this] { folder_.discard_current(); });
        } else if (request.verb == verb::save) {
            folder_.check_save_name(request.argument);
            change_session([&] { folder_.save_current(request.argument); });
        } else if (request.verb == verb::shutdown) {
            done_ = true;
            recorder_.set_sampling(false);
            recorder_.end_recording();
        } else {
            throw Error(fmt::format("the daemon does not know the request '{}'", request.verb),
                        "It is from another release of opkin. Shut it down and start it again.");
        }
        return {};
    }

    void obey_signal() {
        const int number = signals_.take().value_or(Signal{}).number;
        try {
            if (number == SIGHUP) {  // Someone has moved or removed `current`.
                change_session([] {});
            } else if (number == SIGUSR1 || number == SIGUSR2) {
                obey({number == SIGUSR1 ? verb::start : verb::stop});
            } else if (number != 0) {
                obey({verb::shutdown});
            }
        } catch (const Error& error) {
            log(error.what());
        }
    }

    [[nodiscard]] std::string status() const {
        const DriverInfo& driver = recorder_.driver();
        std::string text =
            fmt::format("{}\nDriver: {}, sampling by {} ({}), tasks from {}\n",
                        recorder_.is_sampling() ? "running" : "paused", driver.name, driver.sample_source,
                        driver.nmi ? "NMI" : "not NMI", driver.task_source);
        const RecordingTotals totals = recorder_.totals();
        if (!totals.write_error.empty()) {
            text += fmt::format("Not storing: {}; {} samples lost\n", totals.write_error,
                                totals.counters[Counter::lost_write_failed]);
        }
        return text;
    }

    void log_write_error() {
        const std::string problem = recorder_.totals().write_error;
        if (problem.empty() == write_is_failing_) {
            write_is_failing_ = !problem.empty();
            log(write_is_failing_ ? problem : "storing samples again");
        }
    }

    SignalQueue signals_{SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    OpenCgroup cgroup_;
    SessionDir folder_;
    Recorder recorder_;
    ControlServer control_;
    bool done_ = false;
    bool write_is_failing_ = false;
};

}  // namespace

int run_service(const ServiceOptions& options) {
    reserve_standard_descriptors();
    std::optional<Detachment> detachment;
    if (!options.foreground) {
        detachment.emplace();
    }
    Service service(options);
    if (detachment) {
        detachment->complete(service.open_log().get());
    }
    service.run();
    return 0;
}

}  // namespace op
