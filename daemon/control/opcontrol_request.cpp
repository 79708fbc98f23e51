#include "daemon/control/opcontrol_request.h"

#include "daemon/kernel/vmlinux.h"
#include "daemon/output/session_dir.h"
#include "daemon/settings/settings_store.h"
#include "libop/cli/command_manual.h"

#include <fmt/format.h>

namespace op {
namespace {

constexpr std::string_view help_order =
    "verbose event frequency separate callgraph wall no-wall stack-size cgroup driver nmi-source on-overflow "
    "cmdline "
    "no-cmdline no-keep-images keep-images max-image-size session-dir group image vmlinux no-vmlinux "
    "buffer-size cpu-buffer-size setup";

/// Only a notice: the machine may be about to boot that kernel.
void check_vmlinux(const std::string& path) {
    try {
        require_running_kernel(path, running_kernel_build_id());
    } catch (const Error& error) {
        notice(vmlinux_is_not_used(error.what()));
    }
}

std::vector<ManualSection> manual_sections() {
    return {
        {"SETTINGS",
         "A command has at most one action. Settings go alone, or with --init, --start or --start-daemon. "
         "They add up from command to command, and outlive --reset, --shutdown and a reboot. While a "
         "daemon runs, changes wait until it has been shut down.\n\n"
         "Samples add up too, until --reset or --save. Reports do not read the settings, so give them the "
         "same --session-dir."},
        {"RIGHTS",
         "It needs root or CAP_PERFMON; without them, use operf. Anyone may use --dump and --list-events, "
         "and --reset and --save with a --session-dir of their own. The group that --group names may use "
         "--status."},
        {"EXIT STATUS",
         "0, or 1 after an error. With no daemon, --dump is an error; --stop and --shutdown are not."},
        {"FILES",
         "~/.oprofile/daemonrc holds the settings as KEY=value lines, and daemonrc_new beside it those that "
         "wait. Nothing in them is expanded or run."}};
}

struct ActionFlag {
    Action action;
    const char* name;
    char letter;
    const char* help;
};

constexpr auto action_flags = std::to_array<ActionFlag>({
    {Action::start, "start", 's', "start sampling, and the daemon if need be"},
    {Action::start_daemon, "start-daemon", 0, "start the daemon, but do not sample yet"},
    {Action::dump, "dump", 'd', "wait until all samples so far can be reported"},
    {Action::stop, "stop", 't', "stop sampling; the daemon stays"},
    {Action::shutdown, "shutdown", 'h', "stop sampling and end the daemon"},
    {Action::reset, "reset", 0, "delete the current session's samples"},
    {Action::save, "save", 0, "keep the current session as NAME, and begin a new one"},
    {Action::status, "status", 0, "show the daemon's state and the settings"},
    {Action::init, "init", 0, "load the kernel module, where that is possible"},
    {Action::deinit, "deinit", 0, "shut down, and unload the kernel module"},
    {Action::list_events, "list-events", 'l', "list the events, as ophelp does"},
});

const char* flag_of(Action action) {
    return std::ranges::find(action_flags, action, &ActionFlag::action)->name;
}

void set_action(OpcontrolRequest& request, Action action, const std::string& value) {
    if (request.action != Action::none && request.action != action) {
        throw Error(
            fmt::format("--{} and --{} cannot be given together", flag_of(request.action), flag_of(action)),
            "Give one action to a command.");
    }
    if (action == Action::save) {
        check_session_name(value);
    }
    request.action = action;
    request.save_name = value;
}

std::vector<Option> options_for(OpcontrolRequest& request) {
    std::vector<Option> options;
    options.reserve(action_flags.size());
    for (const ActionFlag& flag : action_flags) {
        const auto apply = [&request, &flag](const std::string& value) {
            set_action(request, flag.action, value);
        };
        options.push_back(
            {flag.name, flag.letter, flag.action == Action::save ? "NAME" : "", flag.help, apply});
    }
    std::vector<Option> without_effect{
        {"setup", 0, "", "accepted before settings, never needed", [](const std::string&) {}}};
    for (const ObsoleteOption& option : obsolete_options) {
        without_effect.push_back(obsolete_flag(option, request.changes));
    }
    std::ranges::move(with_setting_flags(in_opcontrol, request.changes, without_effect, help_order),
                      std::back_inserter(options));
    return options;
}

}  // namespace

std::string OpcontrolRequest::effective_session_dir() const {
    return session_dir ? *session_dir : SettingsStore(false).in_force().session_dir;
}

std::optional<OpcontrolRequest> parse_opcontrol_request(const Arguments& arguments) {
    OpcontrolRequest request;
    const Command command{
        .synopsis = "[SETTING...] [ACTION]",
        .summary = "Controls profiling of the whole machine. Settings are kept in ~/.oprofile/daemonrc.",
        .options = options_for(request),
        .examples = {"opcontrol --start; ./program; opcontrol --shutdown; opreport -l",
                     "opcontrol --cgroup=/system.slice/nginx.service --frequency=4000 --start"},
        .takes_operands = false,
        .bundles_short_options = false,
        .manual = manual_sections(),
    };
    if (arguments.empty()) {
        std::fputs(help_text(command).c_str(), stderr);
        return std::nullopt;
    }
    if (!parse_command_line(command, arguments)) {
        return std::nullopt;
    }
    GivenSettings& changes = request.changes;
    if (changes.names.erase("session-dir") != 0) {
        request.session_dir = changes.values.session_dir;
    }
    if (changes.names.erase("verbose") != 0) {
        request.log_topics = changes.values.recorder.log_topics;
    }
    if (!request.stores_settings() && !changes.names.empty()) {
        throw Error(fmt::format("settings cannot be given with --{}", flag_of(request.action)),
                    "Give them alone, or with --start or --start-daemon.");
    }
    if (!request.log_topics.empty() && !request.starts()) {
        throw Error("--verbose is for a daemon that is being started",
                    "Give it with --start or --start-daemon.");
    }
    if (request.action == Action::none && changes.names.empty() && !request.session_dir) {
        throw Error("there is no setting and no action",
                    "--setup alone does nothing. 'opcontrol --help' lists the settings and actions.");
    }
    // A daemon that is being started checks this itself.
    if (!changes.values.recorder.vmlinux.empty() && !request.starts()) {
        check_vmlinux(changes.values.recorder.vmlinux);
    }
    return request;
}

}  // namespace op
