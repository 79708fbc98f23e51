#include "daemon/control/opcontrol_actions.h"

#include "daemon/capture/module_loader.h"
#include "daemon/capture/perf_refusal.h"
#include "daemon/control/daemon_link.h"
#include "daemon/control/service.h"
#include "daemon/control/settings_store.h"
#include "daemon/session/session_dir.h"
#include "libop/base/text.h"
#include "libop/events/machine.h"

#include <fmt/core.h>

namespace op {
namespace {

EventPlan plan_for(const Settings& settings) {
    return plan_capture(settings.recorder.capture, probe_counters());
}

/// The events as they were given, with the counts that the frequency works out to.
std::vector<EventSpec> events_to_show(const Settings& settings) {
    std::vector<EventSpec> specs = settings.recorder.capture.events;
    try {
        const EventPlan plan = plan_for(settings);
        specs.resize(plan.events.size());
        for (std::size_t i = 0; i < specs.size(); ++i) {
            specs[i] = specs[i].count == 0 ? plan.events[i].spec() : specs[i];
        }
    } catch (const Error& error) {
        report_error(error);
    }
    return specs;
}

/// Before anything is created, so that the error is about the real obstacle.
void require_permission_to_sample() {
    if (!may_sample_cpus()) {
        throw perf_refusal("an event", 0, {}, errno);
    }
}

class Opcontrol {
public:
    explicit Opcontrol(const OpcontrolRequest& request)
        : request_(&request),
          store_(request.stores_settings()),
          settings_(store_.in_force()),
          deferred_(store_.deferred()) {
        // Beside a named folder, the usual daemon matters only if that folder is what it is waiting to use.
        const bool is_elsewhere = !request.stores_settings() && request.session_dir &&
                                  !(deferred_ && deferred_->session_dir == request.session_dir);
        if (!is_elsewhere) {
            daemon_ = DaemonLink::find(settings_.session_dir);
        }
        if (!is_elsewhere && !daemon_ && deferred_) {
            adopt_deferred_settings();
            daemon_ = DaemonLink::find(settings_.session_dir);
        }
        const bool acts_on_files = request.action == Action::reset || request.action == Action::save;
        if (request.session_dir && (!daemon_ || acts_on_files)) {
            daemon_ = DaemonLink::find(*request.session_dir);
        }
        if (daemon_ && request.session_dir && !request.stores_settings() &&
            daemon_->session_dir() != request.session_dir) {
            notice(fmt::format("the daemon is still recording into {}", daemon_->session_dir()));
        }
    }

    int run() {
        if (request_->has_stack_size && wanted_settings().recorder.capture.stack_depth == 0) {
            notice("--stack-size has no effect until stacks are recorded, with --callgraph=N");
        }
        switch (request_->action) {
            case Action::none:
                store_settings();
                break;
            case Action::start:
            case Action::start_daemon:
                return start();
            case Action::stop:
            case Action::shutdown:
                stop();
                break;
            case Action::init:
                init();
                break;
            case Action::deinit:
                deinit();
                break;
            case Action::dump:
                dump();
                break;
            case Action::reset:
                reset();
                break;
            case Action::save:
                save();
                break;
            case Action::status:
                show_status();
                break;
        }
        return 0;
    }

private:
    [[nodiscard]] std::string session_dir() const {
        return daemon_ ? daemon_->session_dir() : request_->session_dir.value_or(settings_.session_dir);
    }

    [[nodiscard]] bool has_current_session() const {
        return access(
                   fmt::format("{}/{}/{}", session_dir(), layout::sessions, layout::current_session).c_str(),
                   F_OK) == 0 ||
               errno == EACCES;
    }

    void adopt_deferred_settings() {
        if (deferred_) {
            settings_ = *deferred_;
            deferred_.reset();
            store_.put_in_force(settings_);
        }
    }

    /// Checked, but not yet stored.
    [[nodiscard]] Settings wanted_settings() const {
        Settings wanted = deferred_.value_or(settings_);
        wanted.session_dir = request_->session_dir.value_or(wanted.session_dir);
        for (const auto& change : request_->changes) {
            change(wanted);
        }
        std::ignore = plan_for(wanted);
        std::ignore = format_settings(wanted);
        return wanted;
    }

    void store_settings() {
        const Settings wanted = wanted_settings();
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
        } else if (!launch()) {
            return 1;
        }
        if (daemon_ && request_->action == Action::start) {
            daemon_->tell({verb::start});
            fmt::print("Profiler running.\n");
        }
        return 0;
    }

    bool launch() {
        const Settings wanted = wanted_settings();
        daemon_ = DaemonLink::launch(wanted);
        if (!daemon_) {
            return false;  // Settings that do not work are not kept.
        }
        store_.put_in_force(wanted);
        if (wanted.recorder.capture.events.empty()) {
            fmt::print("Using default event: {}\n", format_event_spec(events_to_show(wanted).front()));
        }
        fmt::print("Daemon started.\n");
        return true;
    }

    void stop() {
        if (!daemon_) {
            std::fputs("Daemon not running\n", stderr);
            return;
        }
        if (daemon_->answers() && daemon_->is_sampling()) {
            fmt::print("Stopping profiling.\n");
        }
        if (request_->action == Action::stop) {
            daemon_->tell({daemon_->is_sampling() ? verb::stop : verb::dump});
            return;
        }
        fmt::print("Killing daemon.\n");
        daemon_->shut_down();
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
            throw Error(fmt::format("no daemon is running in {}", session_dir()),
                        "Start one with 'opcontrol --start'. What an earlier one sampled is stored already.");
        }
        daemon_->tell({verb::dump});
    }

    void reset() const {
        if (daemon_) {
            daemon_->tell({verb::reset});
            fmt::print("Signalling daemon... done\n");
        } else if (has_current_session()) {
            SessionDir(session_dir()).discard_current();
        }
    }

    void save() const {
        if (daemon_) {
            daemon_->tell({verb::save, request_->save_name});
            fmt::print("Signalling daemon... done\n");
            return;
        }
        if (access(session_dir().c_str(), F_OK) == 0) {
            const SessionDir folder(session_dir());
            folder.check_save_name(request_->save_name);
            if (folder.has_current()) {
                folder.save_current(request_->save_name);
                return;
            }
        }
        notice(fmt::format("nothing to save: there is no current session in {}", session_dir()));
    }

    void show_status() const {
        const Settings settings = daemon_ ? daemon_->settings() : settings_;
        if (daemon_) {
            fmt::print("Daemon {}: pid {}\n", daemon_->is_sampling() ? "running" : "paused", daemon_->pid());
        } else {
            fmt::print("Daemon not running\n");
        }
        fmt::print("Session-dir: {}\n", printable(session_dir()));
        int index = 0;
        for (const EventSpec& spec : events_to_show(settings)) {
            fmt::print("Event {}: {}\n", index++, printable(format_event_spec(spec)));
        }
        const CaptureOptions& capture = settings.recorder.capture;
        fmt::print("Separate options: {}\nvmlinux file: none\nImage filter: none\nCall-graph depth: {}\n",
                   separation_words(settings.recorder.separation), capture.stack_depth);
        if (capture.stack_depth != 0 && capture.stack_size != default_stack_size) {
            fmt::print("Stack size: {} bytes\n", capture.stack_size);
        }
        if (settings.recorder.capture.frequency != default_frequency) {
            fmt::print("Frequency: {} Hz\n", settings.recorder.capture.frequency);
        }
        if (!settings.cgroup.empty()) {
            fmt::print("Cgroup: {}\n", printable(settings.cgroup));
        }
        if (const KeepOptions& keep = settings.recorder.keep; keep != KeepOptions{}) {
            fmt::print("Images kept: {}\n",
                       keep.copy ? fmt::format("up to {} MiB each", keep.most_size >> 20U) : "none");
        }
        if (capture.command_lines) {
            fmt::print("Command lines: recorded\n");
        }
        if (daemon_) {
            fmt::print("{}", daemon_->details());
        } else if (capture.driver != DriverChoice::automatic || capture.source != SourceChoice::automatic) {
            fmt::print("Driver: {}, sampling by {}\n", name_of(capture.driver), name_of(capture.source));
        }
        if (daemon_ && deferred_) {
            notice("other settings are waiting, and apply after 'opcontrol --shutdown'");
        }
    }

    const OpcontrolRequest* request_;
    SettingsStore store_;
    Settings settings_;
    std::optional<Settings> deferred_;
    std::optional<DaemonLink> daemon_;
};

}  // namespace

int carry_out(const OpcontrolRequest& request) {
    if (request.action == Action::start || request.action == Action::start_daemon) {
        require_permission_to_sample();
    }
    return Opcontrol(request).run();
}

}  // namespace op
