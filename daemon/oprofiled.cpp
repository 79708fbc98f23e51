#include "daemon/lossless/watchdog.h"
#include "daemon/output/sharing.h"
#include "daemon/service/service.h"
#include "daemon/settings/recorder_flags.h"

#include <algorithm>

namespace op {
namespace {

Option separation_flag(const std::string& name, bool& flag) {
    return {name, 0, "0|1", "as in opcontrol --separate", [name, &flag](const std::string& value) {
                flag = number_argument("--" + name, value, 0, 1) == 1;
            }};
}

int oprofiled(const Arguments& arguments) {
    ServiceOptions options;
    Separation& separation = options.settings.recorder.separation;
    RecorderOptions& recorder = options.settings.recorder;
    CaptureOptions& capture = recorder.capture;
    bool has_stack_size = false;
    Command command{
        .synopsis = "[OPTION...]",
        .summary =
            "The profiling daemon, normally started by opcontrol.\n"
            "SIGUSR1 starts sampling, SIGUSR2 stops it, SIGHUP begins a new recording, and SIGTERM ends it.",
        .options =
            {
                {"session-dir", 0, "DIR", "where sessions are kept (default /var/lib/oprofile)",
                 set_text(options.settings.session_dir)},
                group_flag(options.settings.group),
                {"cgroup", 0, "PATH", "sample only this cgroup and those below it",
                 set_text(options.settings.cgroup)},
                {"cmdline", 0, "", "record command lines", set_flag(capture.command_lines)},
                {"callgraph", 0, "N", depth_help,
                 [&](const std::string& value) {
                     capture.stack_depth = depth_argument("--callgraph", value);
                 }},
                stack_size_flag(capture, has_stack_size),
                {"start", 0, "", "sample at once", set_flag(options.start)},
                {"foreground", 0, "", "do not detach, and log to standard error",
                 set_flag(options.foreground)},
                separation_flag("separate-lib", separation.library),
                separation_flag("separate-kernel", separation.kernel),
                separation_flag("separate-thread", separation.thread),
                separation_flag("separate-cpu", separation.cpu),
                {"vmlinux", 'k', "FILE", vmlinux_help,
                 [&](const std::string& path) { recorder.vmlinux = path_argument("--vmlinux", path); }},
                {"no-vmlinux", 0, "", no_vmlinux_help, [&](const std::string&) { recorder.vmlinux.clear(); }},
                idle_flag(*std::ranges::find(idle_settings, "kernel-range", &IdleSetting::flag)),
                {"image", 0, "FILE,...", image_help,
                 [&](const std::string& list) { recorder.images = image_list_argument(list); }},
                {"buffer-size", 0, "N", backlog_help,
                 [&](const std::string& value) {
                     capture.backlog_samples = buffer_size_argument("--buffer-size", value);
                 }},
                {"cpu-buffer-size", 0, "N", ring_help,
                 [&](const std::string& value) {
                     capture.ring_samples = buffer_size_argument("--cpu-buffer-size", value);
                 }},
                daemon_verbose_flag(recorder.log_topics),
            },
        .examples = {"oprofiled --foreground --start --session-dir=/var/lib/oprofile"},
        .takes_operands = false,
        .manual = {{"FILES",
                    "In the session directory, lock holds the daemon's pid, and samples/oprofiled.log its "
                    "messages."}},
    };
    std::ranges::move(recorder_flags(options.settings.recorder), std::back_inserter(command.options));
    if (!parse_command_line(command, arguments)) {
        return 0;
    }
    check_stack_size(capture, has_stack_size, "--callgraph=N");
    separation.library |= separation.kernel;
    return run_service(options);
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
    return op::run_recorder("oprofiled", argc, argv, op::oprofiled);
}
