// Carries out an opcontrol request: stores the settings, and starts or instructs the daemon.
#include "daemon/control/daemon_client.h"
#include "daemon/control/opcontrol_permissions.h"
#include "daemon/control/opcontrol_request.h"
#include "daemon/control/settings_report.h"
#include "daemon/drivers/module_loader.h"
#include "daemon/lossless/stale_cgroups.h"
#include "daemon/output/session_dir.h"
#include "daemon/process/child_process.h"
#include "daemon/retain/other_sessions.h"
#include "daemon/settings/settings_store.h"
#include "libop/events/machine.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <thread>

namespace op {
namespace {

Error no_daemon_in(const std::string& session_dir) {
    return Error(fmt::format("no daemon is running in {}", session_dir),
                 "Start one with 'opcontrol --start'. What an earlier one sampled is stored already.");
}

/// --dump for a user who may not connect to the daemon: waits for its next write. False for other users.
bool wait_for_other_users_daemon(const std::string& session_dir) {
    if (access((session_dir + "/lock").c_str(), R_OK) == 0 || errno != EACCES ||
        access(session_dir.c_str(), F_OK) != 0) {
        return false;
    }
    if (!RecorderLock::appears_held(session_dir)) {
        throw no_daemon_in(session_dir);
    }
    std::this_thread::sleep_for(std::chrono::seconds(2));  // The daemon writes every second anyway.
    return true;
}

[[noreturn]] void exec_ophelp() {
    std::string program = sibling_program("ophelp");
    const std::array<char*, 2> argv{program.data(), nullptr};
    execv(program.c_str(), argv.data());
    const int reason = errno;
    throw os_error("cannot run " + program, reason, "Install opkin whole: ophelp belongs beside opcontrol.");
}

/// `path` is that of the current session.
void warn_of_earlier_samples(const std::string& path) {
    const auto holds_samples = [](const std::string& name) {
        return layout::kind_of_file(name) == layout::FileKind::samples;
    };
    if (access(path.c_str(), R_OK) == 0 && std::ranges::any_of(Directory::open(path).list(), holds_samples)) {
        notice(fmt::format(
            "{} has earlier samples, and new ones add to them; --reset or --save=NAME begins afresh", path));
    }
}

/// One attempt at the request. Its messages are OProfile's.
class Opcontrol {
public:
    explicit Opcontrol(const OpcontrolRequest& request)
        : request_(&request), store_(request.stores_settings()) {
        try {
            settings_ = store_.in_force();
            deferred_ = store_.deferred();
        } catch (const Error& error) {
            if (!find_daemon_without_settings()) {
                throw;
            }
            notice(fmt::format("going on without the settings: {}", error.what()));
            return;
        }
        // With --session-dir, daemonrc's daemon matters only if the deferred settings name that directory.
        const bool names_other_directory = !request.stores_settings() && request.session_dir &&
                                           !(deferred_ && deferred_->session_dir == request.session_dir);
        if (!names_other_directory) {
            daemon_ = DaemonClient::find(settings_.session_dir);
        }
        if (!names_other_directory && !daemon_ && deferred_) {
            adopt_deferred_settings();
            daemon_ = DaemonClient::find(settings_.session_dir);
        }
        if (request.session_dir && (!daemon_ || request.acts_on_files())) {
            daemon_ = DaemonClient::find(*request.session_dir);
        }
        if (daemon_ && request.session_dir && !request.stores_settings() &&
            daemon_->session_dir() != request.session_dir) {
            notice(fmt::format("the daemon is still recording into {}", daemon_->session_dir()));
        }
    }

    int run() {
        if (request_->changes.names.contains("stack-size") &&
            wanted_settings().recorder.capture.depth() == 0) {
            notice("--stack-size has no effect until stacks are recorded, with --callgraph=N");
        }
        if (request_->starts()) {
            return start();
        }
        static const std::map<Action, std::function<void(Opcontrol&)>> steps{
            {Action::none, &Opcontrol::store_settings}, {Action::stop, &Opcontrol::stop},
            {Action::shutdown, &Opcontrol::stop},       {Action::init, &Opcontrol::init},
            {Action::deinit, &Opcontrol::deinit},       {Action::dump, &Opcontrol::dump},
            {Action::reset, &Opcontrol::reset},         {Action::save, &Opcontrol::save},
            {Action::status, &Opcontrol::show_status}};
        steps.at(request_->action)(*this);
        return 0;
    }

private:
    /// A mistake in daemonrc must not make the daemon unreachable. --reset and --save then need
    /// --session-dir, so that they never act on a guess.
    bool find_daemon_without_settings() {
        if (request_->stores_settings() || (request_->acts_on_files() && !request_->session_dir)) {
            return false;
        }
        const std::optional<std::string> directory =
            request_->session_dir ? request_->session_dir : store_.salvage_session_dir();
        daemon_ = directory ? DaemonClient::find(*directory) : std::nullopt;
        return daemon_.has_value();
    }

    /// For changing sessions while no daemon runs. Null if one has started meanwhile.
    std::unique_ptr<SessionDir> lock_session_dir() {
        try {
            return std::make_unique<SessionDir>(session_dir());
        } catch (const Error&) {
            daemon_ = DaemonClient::find(session_dir());
            if (!daemon_) {
                throw;
            }
            return nullptr;
        }
    }

    [[nodiscard]] std::string session_dir() const {
        return daemon_ ? daemon_->session_dir() : request_->session_dir.value_or(settings_.session_dir);
    }

    [[nodiscard]] std::string session_path(std::string_view name) const {
        return fmt::format("{}/{}/{}", session_dir(), layout::sessions, name);
    }

    [[nodiscard]] bool has_current_session() const {
        return access(session_path(layout::current_session).c_str(), F_OK) == 0 || errno == EACCES;
    }

    /// The running daemon's settings, or else the stored ones.
    [[nodiscard]] Settings active_settings() const {
        Settings settings = daemon_ && daemon_->responds() ? daemon_->settings() : settings_;
        settings.session_dir = session_dir();
        settings.other_keys = settings_.other_keys;
        return settings;
    }

    void adopt_deferred_settings() {
        if (deferred_) {
            settings_ = *deferred_;
            deferred_.reset();
            store_.put_in_force(settings_);
        }
    }

    /// The stored settings with the command line's changes. They are checked, but not yet stored.
    [[nodiscard]] Settings wanted_settings() const {
        Settings wanted = deferred_.value_or(settings_);
        wanted.session_dir = request_->session_dir.value_or(wanted.session_dir);
        request_->changes.copy_to(wanted);
        store_.check(wanted);
        std::ignore = format_settings(wanted);
        return wanted;
    }

    void store_settings() {
        const Settings wanted = wanted_settings();
        if (wanted.recorder.capture.is_lossless() && wanted.cgroup.empty()) {
            notice("--on-overflow=block cannot pause the whole machine: a start will need a --cgroup");
        }
        if (!daemon_ || daemon_arguments(wanted) == daemon_arguments(daemon_->settings())) {
            store_.put_in_force(wanted);
            return;
        }
        store_.defer(wanted);
        notice(
            fmt::format("the daemon is running in {} with its earlier settings; the new ones apply after "
                        "'opcontrol --shutdown'",
                        daemon_->session_dir()));
    }

    int start() {
        if (daemon_) {
            store_settings();
            if (!request_->log_topics.empty()) {
                notice(
                    "--verbose has no effect on a daemon that is running; give it after 'opcontrol "
                    "--shutdown'");
            }
        } else if (!launch()) {
            return 1;
        }
        announce_settings(active_settings());
        warn_of_earlier_samples(session_path(layout::current_session));
        if (daemon_ && request_->action == Action::start) {
            daemon_->send({verb::start});
            fmt::print("Profiler running.\n");
        }
        return 0;
    }

    bool launch() {
        const Settings wanted = wanted_settings();
        Settings with_topics = wanted;  // Log topics are not stored.
        with_topics.recorder.log_topics = request_->log_topics;
        daemon_ = DaemonClient::launch(with_topics);
        if (!daemon_) {
            return false;  // Settings that do not work are not kept.
        }
        store_.put_in_force(wanted);
        settings_ = wanted;
        if (!request_->log_topics.empty()) {
            notice(
                fmt::format("the daemon logs to {}/{}/oprofiled.log", wanted.session_dir, layout::sessions));
        }
        if (wanted.recorder.capture.events.empty()) {
            fmt::print("Using default event: {}\n", format_event_spec(events_to_show(wanted).front()));
        }
        fmt::print("Daemon started.\n");
        return true;
    }

    void stop() {
        if (!daemon_) {
            std::fputs("Daemon not running\n", stderr);
            clear_stale_cgroups();
            return;
        }
        if (daemon_->responds() && daemon_->is_sampling()) {
            fmt::print("Stopping profiling.\n");
        }
        if (request_->action == Action::stop) {
            daemon_->send({daemon_->is_sampling() ? verb::stop : verb::dump});
            return;
        }
        fmt::print("Killing daemon.\n");
        daemon_->shut_down();
        clear_stale_cgroups();
        if (daemon_->session_dir() == settings_.session_dir) {
            adopt_deferred_settings();
        }
    }

    void init() {
        const CaptureOptions capture = wanted_settings().recorder.capture;
        try {
            if (capture.driver != DriverChoice::perf) {
                load_module();
            }
        } catch (const Error& error) {
            if (capture.needs_module()) {
                throw;
            }
            notice(fmt::format("the perf driver will be used: {}", error.what()));
        }
        store_settings();
    }

    void deinit() {
        if (daemon_) {
            stop();
        }
        if (is_module_loaded()) {
            unload_module();
            fmt::print("Module unloaded.\n");
        }
    }

    void dump() const {
        if (!daemon_) {
            throw no_daemon_in(session_dir());
        }
        daemon_->send({verb::dump});
    }

    void reset() {
        if (const auto directory = !daemon_ && has_current_session() ? lock_session_dir() : nullptr) {
            directory->discard_current();
            remove_unused_images(directory->directory());
        } else if (daemon_) {
            daemon_->send({verb::reset});
            fmt::print("Signalling daemon... done\n");
        } else {
            check_for_writing(session_dir());
        }
    }

    void save_through_daemon() {
        const std::string path = session_path(request_->save_name);
        const bool existed = access(path.c_str(), F_OK) == 0;
        try {
            daemon_->send({verb::save, request_->save_name});  // NOLINT(bugprone-unchecked-optional-access)
            fmt::print("Signalling daemon... done\n");
        } catch (const DaemonGone&) {
            if (existed || access(path.c_str(), F_OK) != 0) {
                throw;
            }
            notice("the daemon has ended meanwhile, after it saved the session");
        }
    }

    void save() {
        if (const auto directory =
                !daemon_ && access(session_dir().c_str(), F_OK) == 0 ? lock_session_dir() : nullptr) {
            directory->check_save_name(request_->save_name);
            if (directory->has_current()) {
                directory->save_current(request_->save_name);
                return;
            }
        } else if (daemon_) {
            save_through_daemon();
            return;
        }
        check_for_writing(session_dir());
        notice(fmt::format("nothing to save: there is no current session in {}", session_dir()));
    }

    void show_status() const {
        const Settings settings = active_settings();
        const bool responds = daemon_ && daemon_->responds();
        try {
            store_.check(settings);
        } catch (const Error& error) {
            report_error(error);
        }
        if (responds) {
            fmt::print("Daemon {}: pid {}\n", daemon_->is_sampling() ? "running" : "paused", daemon_->pid());
        } else if (daemon_) {
            fmt::print("Daemon not answering: pid {}\n", daemon_->pid());
        } else {
            fmt::print("Daemon not running\n");
        }
        for (const std::string& line : status_lines(settings)) {
            fmt::print("{}\n", line);
        }
        fmt::print("{}", responds ? daemon_->details() : chosen_driver_line(settings.recorder.capture));
        if (daemon_ && deferred_) {
            notice("other settings are waiting, and apply after 'opcontrol --shutdown'");
        }
    }

    const OpcontrolRequest* request_;
    SettingsStore store_;
    Settings settings_;
    std::optional<Settings> deferred_;
    std::optional<DaemonClient> daemon_;
};

int opcontrol(const Arguments& arguments) {
    reserve_standard_fds();
    const std::optional<OpcontrolRequest> parsed = parse_opcontrol_request(arguments);
    if (!parsed) {
        return 0;
    }
    const OpcontrolRequest& request = *parsed;
    if (request.action == Action::list_events) {
        exec_ophelp();
    }
    require_permission(request);
    if (request.action == Action::dump && geteuid() != 0 &&
        wait_for_other_users_daemon(request.effective_session_dir())) {
        return 0;
    }
    for (int tries_left = 5;; --tries_left) {
        try {
            return Opcontrol(request).run();
        } catch (const DaemonGone&) {
            if (tries_left == 0) {
                throw;
            }
            notice("the daemon has ended meanwhile");
        }
    }
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
    return op::run_tool("opcontrol", argc, argv, op::opcontrol);
}
