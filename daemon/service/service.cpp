#include "daemon/service/service.h"

#include "daemon/foreground/summary.h"
#include "daemon/lossless/stale_cgroups.h"
#include "daemon/lossless/watchdog_link.h"
#include "daemon/output/control_socket.h"
#include "daemon/output/log_line.h"
#include "daemon/process/child_process.h"
#include "daemon/process/signals.h"
#include "daemon/recorder/recorder_loop.h"
#include "daemon/service/background.h"
#include "daemon/service/daemon_recorder.h"
#include "libop/base/text.h"

#include <fmt/format.h>
#include <malloc.h>

#include <csignal>

namespace op {
namespace {

class Service {
public:
    explicit Service(const ServiceOptions& options)
        : settings_(options.settings),
          session_dir_(settings_.session_dir, settings_.group, false),
          recorder_(settings_, session_dir_),
          control_(session_dir_.directory()) {
        if (session_dir_.lock().was_stale()) {
            notice("removed a stale lock, left by a recorder that was killed");
        }
        recorder_.driver().print_notices();
        recorder_.set_sampling(options.start);
    }

    void detach(UniqueFd ready) {
        finish_detaching(std::move(ready), log_directory_.emplace(session_dir_.sessions()));
    }

    void run() {
        log_line(fmt::format("started, pid {}", getpid()));
        run_recorder_loop(recorder_, [this] { return step(); });
        log_line("stopped");
    }

private:
    std::optional<WakeOn> step() {
        if (session_dir_.lock().was_removed()) {  // opcontrol could never find this daemon again.
            log_line("the lock file has been removed");
            recorder_.finish();
            return std::nullopt;
        }
        if (monotonic_now() >= next_trim_) {
            return_free_memory();
        }
        log_problem();
        if (const std::uint64_t max_size = settings_.recorder.retention.max_size;
            log_directory_ && max_size != 0) {
            rotate_log(*log_directory_, max_size / 64);
        }
        if (const std::optional<Signal> signal = signals_.take()) {
            handle_signal(signal->number);
        }
        if (!done_) {
            control_.serve([this](const ControlRequest& request) { return handle_request(request); });
        }
        return done_ ? std::nullopt : std::optional(WakeOn{signals_.fd(), control_.fd()});
    }

    std::string handle_request(const ControlRequest& request) {
        if (!request.may_control && request.verb != verb::status && request.verb != verb::settings) {
            throw Error("only root and the daemon's own user can control it",
                        "Its group may read the sessions and use --status. For anything else, use sudo.");
        }
        return execute(request);
    }

    std::string execute(const ControlRequest& request) {
        if (request.verb == verb::status) {
            return status();
        }
        if (request.verb == verb::settings) {
            Settings settings = settings_;
            settings.session_dir.clear();  // It may be relative, and the caller knows it.
            return format_settings(settings);
        }
        if (request.verb == verb::start || request.verb == verb::stop) {
            recorder_.set_sampling(request.verb == verb::start);
        } else if (request.verb == verb::dump) {
            recorder_.dump();
            return_free_memory();
        } else if (request.verb == verb::reset) {
            recorder_.change_session([this] { session_dir_.discard_current(); });
        } else if (request.verb == verb::save) {
            session_dir_.check_save_name(request.argument);
            recorder_.change_session([&] { session_dir_.save_current(request.argument); });
        } else if (request.verb == verb::shutdown) {
            done_ = true;
            recorder_.finish();
        } else {
            throw Error(fmt::format("the daemon does not know the request '{}'", request.verb),
                        "It is from another release of opkin. Shut it down and start it again.");
        }
        return {};
    }

    /// Otherwise malloc keeps the peak memory of a burst of tasks for ever.
    void return_free_memory() {
        malloc_trim(0);
        next_trim_ = monotonic_now() + 10 * second;
    }

    void handle_signal(int number) {
        try {
            if (number == SIGHUP) {  // Someone has moved or removed `current`.
                recorder_.change_session([] {});
            } else if (number == SIGUSR1 || number == SIGUSR2) {
                execute({number == SIGUSR1 ? verb::start : verb::stop});
            } else {
                execute({verb::shutdown});
            }
        } catch (const Error& error) {
            log_line(error.what());
        }
    }

    [[nodiscard]] std::string status() const {
        const DriverInfo& driver = recorder_.driver();
        std::string text =
            fmt::format("{}\nDriver: {}, sampling by {} ({}), tasks from {}\n",
                        recorder_.is_sampling() ? "running" : "paused", driver.name, driver.sample_source,
                        driver.nmi ? "NMI" : "not NMI", driver.task_source);
        if (const RecordingTotals* totals = recorder_.totals();
            totals != nullptr && settings_.recorder.capture.is_lossless()) {
            text += fmt::format("Tasks paused: {}\n", describe_pauses(*totals));
        }
        if (!recorder_.problem().empty()) {
            text += fmt::format("Not storing samples: {}\n", printable(recorder_.problem()));
        }
        if (recorder_.unstored_samples() != 0) {
            text += fmt::format("Samples that could not be stored: {}\n", recorder_.unstored_samples());
        }
        return text;
    }

    void log_problem() {
        if (recorder_.problem().empty() == has_problem_) {
            has_problem_ = !has_problem_;
            log_line(has_problem_ ? recorder_.problem() : "storing samples again");
        }
    }

    SignalQueue signals_{{SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}};
    Settings settings_;
    SessionDir session_dir_;
    DaemonRecorder recorder_;
    ControlServer control_;
    std::optional<Directory> log_directory_;  ///< Empty in the foreground.
    Nanoseconds next_trim_ = 0;
    bool done_ = false;
    bool has_problem_ = false;
};

}  // namespace

int run_service(const ServiceOptions& options) {
    reserve_standard_fds();
    if (options.settings.recorder.capture.is_lossless()) {
        require_pausable(options.settings.cgroup.empty() ? Scope::machine : Scope::cgroup);
    }
    clear_stale_cgroups();
    UniqueFd ready = options.foreground ? UniqueFd{} : begin_detaching();
    Service service(options);
    if (ready) {
        service.detach(std::move(ready));
    } else {
        notify_service_manager();
    }
    service.run();
    return 0;
}

}  // namespace op
