#include "daemon/control/opcontrol_request.h"

#include "daemon/capture/cgroup_tree.h"
#include "daemon/control/recorder_flags.h"
#include "daemon/session/session_dir.h"
#include "libop/base/command_manual.h"

#include <boost/filesystem/operations.hpp>
#include <fmt/core.h>

namespace op {
namespace {

std::string full_path(const std::string& path) {
    if (path.empty()) {
        throw Error("--session-dir is empty", "Give a folder, as in --session-dir=/var/lib/oprofile.");
    }
    std::string full;
    for (const auto& part : boost::filesystem::absolute(path).relative_path()) {
        full += part == "." ? "" : "/" + part.string();
    }
    return full.empty() ? "/" : full;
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
        if (!events_.empty()) {
            request_.changes.emplace_back(
                [events = events_](Settings& settings) { settings.recorder.capture.events = events; });
        }
        if (!request_.stores_settings() && !request_.changes.empty()) {
            throw Error(fmt::format("settings cannot be given with --{}", action_name_),
                        "Give them alone, or with --start or --start-daemon.");
        }
        if (request_.action == Action::none && request_.changes.empty() && !request_.session_dir) {
            throw Error("there is no setting and no action",
                        "--setup alone does nothing. 'opcontrol --help' lists the settings and actions.");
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
    std::function<void(const std::string&)> setting(void (*change)(Settings&, const std::string&)) {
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
                    {"driver",
                     0,
                     "NAME",
                     driver_help,
                     setting([](Settings& settings, const std::string& text) {
                         settings.recorder.capture.driver = driver_argument("--driver", text);
                     }),
                     {"auto", "module", "perf"}},
                    {"nmi-source", 0, "NAME", source_help,
                     setting([](Settings& settings, const std::string& text) {
                         settings.recorder.capture.source = source_argument("--nmi-source", text);
                     })},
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
                     [this](const std::string& path) { request_.session_dir = full_path(path); }},
                    {"no-vmlinux", 0, "", "accepted, never needed: kernel names come from kallsyms",
                     setting([](Settings& settings, const std::string&) {
                         settings.others["VMLINUX"] = "none";
                     })},
                    {"setup", 0, "", "accepted before settings, never needed", [](const std::string&) {}},
                },
            .examples = {"opcontrol --start; ./program; opcontrol --shutdown; opreport -l",
                         "opcontrol --cgroup=/system.slice/nginx.service --frequency=4000 --start"},
            .takes_operands = false,
            .letters_bundle = false,
        };
    }

    OpcontrolRequest request_;
    std::string action_name_;
    std::vector<EventSpec> events_;
};

}  // namespace

std::optional<OpcontrolRequest> parse_opcontrol_request(const Arguments& arguments) {
    return RequestParser().parse(arguments);
}

}  // namespace op
