#include "daemon/control/opcontrol_request.h"

#include "daemon/kernel/vmlinux.h"
#include "daemon/output/session_dir.h"
#include "libop/cli/command_manual.h"

#include <fmt/format.h>

namespace op {
namespace {

constexpr std::string_view help_order =
    "verbose event frequency separate callgraph stack-size cgroup driver nmi-source on-overflow cmdline "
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

class RequestParser {
public:
    std::optional<OpcontrolRequest> parse(const Arguments& arguments) {
        const Command command = describe();
        if (arguments.empty()) {
            std::fputs(help_text(command).c_str(), stderr);
            return std::nullopt;
        }
        if (!parse_command_line(command, arguments)) {
            return std::nullopt;
        }
        GivenSettings& changes = request_.changes;
        if (changes.names.erase("session-dir") != 0) {
            request_.session_dir = changes.values.session_dir;
        }
        if (changes.names.erase("verbose") != 0) {
            request_.log_topics = changes.values.recorder.log_topics;
        }
        if (!request_.stores_settings() && !changes.names.empty()) {
            throw Error(fmt::format("settings cannot be given with --{}", action_name_),
                        "Give them alone, or with --start or --start-daemon.");
        }
        if (!request_.log_topics.empty() && !request_.starts()) {
            throw Error("--verbose is for a daemon that is being started",
                        "Give it with --start or --start-daemon.");
        }
        if (request_.action == Action::none && changes.names.empty() && !request_.session_dir) {
            throw Error("there is no setting and no action",
                        "--setup alone does nothing. 'opcontrol --help' lists the settings and actions.");
        }
        // A daemon that is being started checks this itself.
        if (!changes.values.recorder.vmlinux.empty() && !request_.starts()) {
            check_vmlinux(changes.values.recorder.vmlinux);
        }
        return request_;
    }

private:
    Option action(const std::string& name, char letter, Action chosen, const std::string& help) {
        return {name, letter, chosen == Action::save ? "NAME" : "", help,
                [=, this](const std::string& value) {
                    if (request_.action != Action::none && request_.action != chosen) {
                        throw Error(fmt::format("--{} and --{} cannot be given together", action_name_, name),
                                    "Give one action to a command.");
                    }
                    if (chosen == Action::save) {
                        check_session_name(value);
                    }
                    request_.action = chosen;
                    request_.save_name = value;
                    action_name_ = name;
                }};
    }

    std::vector<Option> options() {
        std::vector<Option> all{
            action("start", 's', Action::start, "start sampling, and the daemon if need be"),
            action("start-daemon", 0, Action::start_daemon, "start the daemon, but do not sample yet"),
            action("dump", 'd', Action::dump, "wait until all samples so far can be reported"),
            action("stop", 't', Action::stop, "stop sampling; the daemon stays"),
            action("shutdown", 'h', Action::shutdown, "stop sampling and end the daemon"),
            action("reset", 0, Action::reset, "delete the current session's samples"),
            action("save", 0, Action::save, "keep the current session as NAME, and begin a new one"),
            action("status", 0, Action::status, "show the daemon's state and the settings"),
            action("init", 0, Action::init, "load the kernel module, where that is possible"),
            action("deinit", 0, Action::deinit, "shut down, and unload the kernel module"),
            action("list-events", 'l', Action::list_events, "list the events, as ophelp does"),
        };
        std::vector<Option> without_effect{
            {"setup", 0, "", "accepted before settings, never needed", [](const std::string&) {}}};
        for (const ObsoleteOption& option : obsolete_options) {
            without_effect.push_back(obsolete_flag(option, request_.changes));
        }
        std::ranges::move(with_setting_flags(in_opcontrol, request_.changes, without_effect, help_order),
                          std::back_inserter(all));
        return all;
    }

    Command describe() {
        return {
            .synopsis = "[SETTING...] [ACTION]",
            .summary = "Controls profiling of the whole machine. Settings are kept in ~/.oprofile/daemonrc.",
            .options = options(),
            .examples = {"opcontrol --start; ./program; opcontrol --shutdown; opreport -l",
                         "opcontrol --cgroup=/system.slice/nginx.service --frequency=4000 --start"},
            .takes_operands = false,
            .bundles_short_options = false,
            .manual = manual_sections(),
        };
    }

    OpcontrolRequest request_;
    std::string action_name_;
};

}  // namespace

std::optional<OpcontrolRequest> parse_opcontrol_request(const Arguments& arguments) {
    return RequestParser().parse(arguments);
}

}  // namespace op
