#include "daemon/foreground/foreground.h"
#include "daemon/foreground/repeat.h"
#include "daemon/foreground/stream_target.h"
#include "daemon/lossless/stale_cgroups.h"
#include "daemon/lossless/watchdog.h"
#include "daemon/lossless/watchdog_link.h"
#include "daemon/process/child_process.h"
#include "daemon/process/sudo_caller.h"
#include "daemon/settings/setting_flags.h"
#include "libop/base/quantity.h"
#include "libop/base/text.h"

#include <algorithm>

namespace op {
namespace {

constexpr std::string_view help_order =
    "session-dir stream group pid cgroup system-wide duration as-caller callgraph wall stack-size cmdline "
    "no-cmdline append "
    "repeat "
    "separate-thread separate-cpu vmlinux lazy-conversion verbose events frequency no-keep-images "
    "max-image-size";

void check_stream_options(const ForegroundOptions& options, const std::string& path, bool has_session_dir) {
    if (path.empty()) {
        throw Error("--stream is empty", "Give a file, a pipe, or - for standard output.");
    }
    if (has_session_dir || options.append || !options.settings.group.empty() ||
        options.settings.recorder.retention != RetentionOptions{}) {
        throw Error(
            "--stream writes no folder, so it takes none of --session-dir, --append, --group, --max-size, "
            "--max-age and --coarsen",
            "Leave those out. opimport takes --session-dir.");
    }
}

void check_repeat_options(const ForegroundOptions& options, bool has_command, bool has_stream) {
    if (!has_command) {
        throw Error("--repeat needs a command to run", "Write it as 'operf --repeat=5 ./program'.");
    }
    if (has_stream || options.duration || options.settings.recorder.retention != RetentionOptions{}) {
        throw Error(
            "--repeat keeps every run whole in one session, so it takes none of --stream, --duration, "
            "--max-size, "
            "--max-age and --coarsen",
            "Leave those out.");
    }
}

void check_one_target(std::initializer_list<bool> given) {
    if (const auto targets = std::ranges::count(given, true); targets != 1) {
        throw Error(targets == 0 ? "there is no command to profile"
                                 : "only one of a command, --pid, --cgroup and --system-wide can be given",
                    "Write it as 'operf ./program', 'operf --pid 4100', 'operf --cgroup /system.slice' or "
                    "'operf --system-wide'.");
    }
}

Nanoseconds duration_argument(const std::string& text) {
    const std::optional<Nanoseconds> duration = parse_duration(text);
    if (!duration || *duration == 0) {
        throw invalid_value("--duration", text, "Give a time above 0, as in 10, 0.5, 90s or 1h30m.");
    }
    return *duration;
}

int operf(const Arguments& arguments) {
    ForegroundOptions options;
    GivenSettings given{.values = {.session_dir = layout::local_session_dir,
                                   .recorder = {.separation = {.library = true, .kernel = true}}}};
    std::vector<std::uint32_t> pids;
    const auto add_pids = [&pids](const std::string& list) {
        for (const std::string& pid : trim(list).empty() ? Arguments{list} : split_list(list)) {
            pids.push_back(static_cast<std::uint32_t>(number_argument("--pid", pid, 1, INT32_MAX)));
        }
    };
    std::string cgroup;
    const auto set_cgroup = [&cgroup](const std::string& path) {
        if (path.empty()) {
            throw Error("--cgroup is empty", "Give a cgroup's folder, or its name as in /proc/PID/cgroup.");
        }
        cgroup = path;
    };
    bool system_wide = false;
    bool as_caller = false;
    std::optional<std::string> stream;
    std::optional<std::uint64_t> runs;
    const std::vector<Option> own_options{
        {"stream", 0, "FILE", "write the session as one stream to a file or pipe, or - for standard output",
         [&](const std::string& path) { stream = path; }},
        {"pid", 'p', "PID,...", "attach to running processes, until they end or SIGINT", add_pids},
        {"cgroup", 0, "PATH", "sample this cgroup and those below it until SIGINT; needs root", set_cgroup},
        {"system-wide", 's', "", "sample the whole machine until SIGINT; needs root", set_flag(system_wide)},
        {"duration", 0, "TIME", "stop recording after so many seconds, or a time such as 5m",
         [&](const std::string& text) { options.duration = duration_argument(text); }},
        {"as-caller", 0, "", "under sudo, run the command as the user who called it", set_flag(as_caller)},
        {"append", 'a', "", "add to the current session, rather than make it 'previous'",
         set_flag(options.append)},
        {"repeat", 0, "N", "run the command N times, so that opreport --diff can measure the noise",
         [&](const std::string& text) { runs = number_argument("--repeat", text, 1, 1000); }},
        {"early-window", 0, "", "", set_flag(given.values.recorder.early_window)},
        {"join-output", 0, "", "", set_flag(options.joins_output)},
        {"lazy-conversion", 'l', "", "accepted for old scripts; has no effect",
         [](const std::string&) {
             notice("--lazy-conversion has no effect: samples are stored as they come, and never converted");
         }},
    };
    const Command command{
        .synopsis =
            "[OPTION...] COMMAND [ARGUMENT...]\n       operf [OPTION...] --pid PID,...\n       operf "
            "[OPTION...] --cgroup PATH\n       operf [OPTION...] --system-wide",
        .summary = "Profiles a command and all that it starts, running processes, a cgroup, or the machine.",
        .options = with_setting_flags(in_operf, given, own_options, help_order),
        .examples = {"operf ./program --its-option; opreport -l", "operf -g ./program; opreport --call-tree",
                     "sudo operf --as-caller -g ./program", "sudo operf --cgroup=/system.slice --duration=10",
                     "operf --wall make -j8; opreport --critical-path",
                     "operf --frequency=4000 -d /tmp/build-profile make -j8",
                     "operf --repeat=5 ./old; operf --repeat=5 ./new; opreport --diff previous current",
                     "operf --stream=- ./program | ssh HOST opimport --session-dir=DIR -"},
        .options_end_at_operand = true,
        .manual = {{"EXIT STATUS",
                    "That of the command: 128 plus the number of a signal that killed it, 127 if it was not "
                    "found, and 126 if it could not be run. Without a command it is 0. It is 1 if "
                    "the recording fails."},
                   {"FILES",
                    "The session is samples/current in the session directory. The one before it becomes "
                    "samples/previous."}},
    };
    const std::optional<Arguments> operands = parse_command_line(command, arguments);
    if (!operands) {
        return 0;
    }
    options.settings = given.values;
    const bool has_command = !operands->empty();
    check_one_target({has_command, !pids.empty(), !cgroup.empty(), system_wide});
    if (runs) {
        check_repeat_options(options, has_command, stream.has_value());
    }
    if (as_caller && !has_command) {
        throw Error("--as-caller needs a command to run",
                    "Leave it out: the session is the caller's anyway.");
    }
    options.change_of_user = as_caller ? step_to_become_sudo_caller() : std::nullopt;
    check_stack_size(given, "-g");
    CaptureOptions& capture = options.settings.recorder.capture;
    if (!given.names.contains("cmdline")) {
        capture.command_lines = has_command;
    }
    if (capture.is_lossless() && !has_command && cgroup.empty()) {
        require_pausable(system_wide ? Scope::machine : Scope::processes);
    }
    reserve_standard_fds();
    clear_stale_cgroups();
    if (stream) {
        check_stream_options(options, *stream, given.names.contains("session-dir"));
        options.stream = open_stream(*stream);
    }
    if (capture.wall && has_command && !given.names.contains("coarsen")) {
        options.settings.recorder.retention.coarsening = {0, 0};  // A critical path needs every task.
    }
    if (system_wide) {
        return profile_machine(options);
    }
    if (!cgroup.empty()) {
        return profile_cgroup(options, cgroup);
    }
    if (runs) {
        return profile_repeatedly(options, *operands, *runs);
    }
    return has_command ? profile_command(std::move(options), *operands) : profile_processes(options, pids);
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
    return op::run_recorder("operf", argc, argv, op::operf);
}
