#include "daemon/control/opcontrol_request.h"

#include "daemon/kernel/vmlinux.h"
#include "daemon/output/session_dir.h"
#include "daemon/output/sharing.h"
#include "daemon/settings/recorder_flags.h"
#include "daemon/system/cgroup_tree.h"
#include "libop/cli/command_manual.h"

#include <fmt/format.h>

namespace op {
namespace {

/// A filter that can match nothing would cost a whole run to discover.
void check_images_exist(const std::vector<std::string>& images) {
    for (const std::string& image : images) {
        if (is_kernel_label(image) || access(image.c_str(), F_OK) == 0) {
            continue;
        }
        if (image.find_first_of("*?") != std::string::npos) {
            throw Error(fmt::format("--image takes no globs, as in '{}'", image),
                        "List the paths, or record everything and give the glob to opreport.");
        }
        notice(fmt::format("--image: there is no {} yet; PATH is not searched", image));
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
        Command command = describe();
        add_retention_settings(command.options);
        add_idle_settings(command.options);
        if (arguments.empty()) {
            std::fputs(help_text(command).c_str(), stderr);
            return std::nullopt;
        }
        if (!parse_command_line(command, arguments)) {
            return std::nullopt;
        }
        if (!events_.empty()) {
            request_.changes.emplace_back(
                [events = events_](Settings& settings) { settings.recorder.capture.events = events; });
        }
        if (!request_.stores_settings() && !request_.changes.empty()) {
            throw Error(fmt::format("settings cannot be given with --{}", action_name_),
                        "Give them alone, or with --start or --start-daemon.");
        }
        if (!request_.log_topics.empty() && !request_.starts()) {
            throw Error("--verbose is for a daemon that is being started",
                        "Give it with --start or --start-daemon.");
        }
        if (request_.action == Action::none && request_.changes.empty() && !request_.session_dir) {
            throw Error("there is no setting and no action",
                        "--setup alone does nothing. 'opcontrol --help' lists the settings and actions.");
        }
        if (!vmlinux_.empty() && !request_.starts()) {  // A daemon says so as it starts.
            tell_of_wrong_vmlinux();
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

    /// `change` is tried at once, so that a bad value is refused before anything else happens.
    std::function<void(const std::string&)> setting(
        const std::function<void(Settings&, const std::string&)>& change) {
        return [=, this](const std::string& value) {
            Settings trial;
            change(trial, value);
            request_.changes.emplace_back([=](Settings& settings) { change(settings, value); });
        };
    }

    void set_stack_size(const std::string& text) {
        request_.changes.emplace_back([size = stack_size_argument("--stack-size", text)](Settings& settings) {
            settings.recorder.capture.stack_size = size;
        });
        request_.has_stack_size = true;
    }

    void set_vmlinux(const std::string& text) {
        const std::string path = path_argument("--vmlinux", text);
        require_elf_kernel(path);
        request_.changes.emplace_back([path](Settings& settings) { settings.recorder.vmlinux = path; });
        vmlinux_ = path;
    }

    /// It is stored all the same: the machine may be about to boot that kernel.
    void tell_of_wrong_vmlinux() const {
        try {
            require_running_kernel(vmlinux_, running_kernel_build_id());
        } catch (const Error& error) {
            notice(vmlinux_is_not_used(error.what()));
        }
    }

    void set_images(const std::string& list) {
        const std::vector<std::string> images = image_list_argument(list);
        check_images_exist(images);
        request_.changes.emplace_back([images](Settings& settings) { settings.recorder.images = images; });
    }

    void add_retention_settings(std::vector<Option>& options) {
        for (const RetentionSetting& bound : retention_settings()) {
            options.push_back({bound.flag, 0, bound.value_name, bound.help,
                               setting([&bound](Settings& settings, const std::string& text) {
                                   bound.set(settings.recorder.retention, fmt::format("--{}", bound.flag),
                                             text);
                               })});
        }
    }

    void add_idle_settings(std::vector<Option>& options) {
        for (const IdleSetting& idle : idle_settings) {
            Option& option = options.emplace_back(idle_flag(idle));
            option.apply = [this, tell = option.apply,
                            key = std::string(idle.key)](const std::string& value) {
                tell(value);
                request_.changes.emplace_back([key, value](Settings& settings) {
                    if (!key.empty()) {
                        settings.others[key] = value;
                    }
                });
            };
        }
    }

    Command describe() {
        return {
            .synopsis = "[SETTING...] [ACTION]",
            .summary = "Controls profiling of the whole machine. Settings are kept in ~/.oprofile/daemonrc.",
            .options =
                {
                    action("start", 's', Action::start, "start sampling, and the daemon if need be"),
                    action("start-daemon", 0, Action::start_daemon,
                           "start the daemon, but do not sample yet"),
                    action("dump", 'd', Action::dump, "wait until all samples so far can be reported"),
                    action("stop", 't', Action::stop, "stop sampling; the daemon stays"),
                    action("shutdown", 'h', Action::shutdown, "stop sampling and end the daemon"),
                    action("reset", 0, Action::reset, "delete the current session's samples"),
                    action("save", 0, Action::save, "keep the current session as NAME, and begin a new one"),
                    action("status", 0, Action::status, "show the daemon's state and the settings"),
                    action("init", 0, Action::init, "load the kernel module, where that is possible"),
                    action("deinit", 0, Action::deinit, "shut down, and unload the kernel module"),
                    action("list-events", 'l', Action::list_events, "list the events, as ophelp does"),
                    daemon_verbose_flag(request_.log_topics),
                    {"event", 'e', "SPEC",
                     "sample name[:count[:unitmask[:kernel[:user]]]], or 'default'; repeatable",
                     [this](const std::string& list) { append_event_specs(list, events_); }},
                    {"frequency", 0, "HZ",
                     "samples a second on a busy CPU, for events without a count (default 1000)",
                     setting([](Settings& settings, const std::string& text) {
                         settings.recorder.capture.frequency = frequency_argument("--frequency", text);
                     })},
                    {"separate",
                     'p',
                     "LIST",
                     "none, lib, kernel, thread, cpu or all",
                     setting([](Settings& settings, const std::string& text) {
                         settings.recorder.separation = parse_separation(text);
                     }),
                     {"none", "lib", "kernel", "thread", "cpu", "all"}},
                    {"callgraph", 'c', "N", depth_help,
                     setting([](Settings& settings, const std::string& text) {
                         settings.recorder.capture.stack_depth = depth_argument("--callgraph", text);
                     })},
                    {"stack-size", 0, "BYTES", stack_size_help,
                     [this](const std::string& text) { set_stack_size(text); }},
                    {"cgroup", 0, "PATH", "sample only this cgroup and those below it; 'none' for all",
                     setting([](Settings& settings, const std::string& text) {
                         settings.cgroup = text.empty() || text == "none" ? "" : open_cgroup(text).name;
                     })},
                    {"driver", 0, "NAME", driver_help,
                     setting([](Settings& settings, const std::string& text) {
                         settings.recorder.capture.driver = driver_argument("--driver", text);
                     }),
                     driver_names()},
                    {"nmi-source", 0, "NAME", source_help,
                     setting([](Settings& settings, const std::string& text) {
                         settings.recorder.capture.source = source_argument("--nmi-source", text);
                     }),
                     source_names()},
                    {"on-overflow", 0, "WHAT", overflow_help,
                     setting([](Settings& settings, const std::string& text) {
                         settings.recorder.capture.on_overflow = overflow_argument("--on-overflow", text);
                     }),
                     overflow_names()},
                    {"cmdline", 0, "", "record command lines, for opreport --tree",
                     setting([](Settings& settings, const std::string&) {
                         settings.recorder.capture.command_lines = true;
                     })},
                    {"no-cmdline", 0, "", "do not, which is the default: they can hold secrets",
                     setting([](Settings& settings, const std::string&) {
                         settings.recorder.capture.command_lines = false;
                     })},
                    {"no-keep-images", 0, "", no_keep_help,
                     setting([](Settings& settings, const std::string&) {
                         settings.recorder.keep.copy = false;
                     })},
                    {"keep-images", 0, "", "copy each sampled image into the session, which is the default",
                     setting(
                         [](Settings& settings, const std::string&) { settings.recorder.keep.copy = true; })},
                    {"max-image-size", 0, "MIB", image_size_help,
                     setting([](Settings& settings, const std::string& text) {
                         settings.recorder.keep.most_size = image_size_argument("--max-image-size", text);
                     })},
                    {"session-dir", 0, "DIR", "where sessions are kept (default /var/lib/oprofile)",
                     [this](const std::string& path) {
                         request_.session_dir = path_argument("--session-dir", path);
                     }},
                    {"group", 0, "NAME", group_help, setting([](Settings& settings, const std::string& text) {
                         settings.group = group_argument(text);
                     })},
                    {"image", 'i', "FILE,...", image_help,
                     [this](const std::string& list) { set_images(list); }},
                    {"vmlinux", 0, "FILE", vmlinux_help,
                     [this](const std::string& path) { set_vmlinux(path); }},
                    {"no-vmlinux", 0, "", no_vmlinux_help,
                     setting(
                         [](Settings& settings, const std::string&) { settings.recorder.vmlinux.clear(); })},
                    {"buffer-size", 0, "N", backlog_help,
                     setting([](Settings& settings, const std::string& text) {
                         settings.recorder.capture.backlog_samples =
                             buffer_size_argument("--buffer-size", text);
                     })},
                    {"cpu-buffer-size", 0, "N", ring_help,
                     setting([](Settings& settings, const std::string& text) {
                         settings.recorder.capture.ring_samples =
                             buffer_size_argument("--cpu-buffer-size", text);
                     })},
                    {"setup", 0, "", "accepted before settings, never needed", [](const std::string&) {}},
                },
            .examples = {"opcontrol --start; ./program; opcontrol --shutdown; opreport -l",
                         "opcontrol --cgroup=/system.slice/nginx.service --frequency=4000 --start"},
            .takes_operands = false,
            .letters_bundle = false,
            .manual = manual_sections(),
        };
    }

    OpcontrolRequest request_;
    std::string action_name_;
    std::string vmlinux_;
    std::vector<EventSpec> events_;
};

}  // namespace

std::optional<OpcontrolRequest> parse_opcontrol_request(const Arguments& arguments) {
    return RequestParser().parse(arguments);
}

}  // namespace op
