#include "daemon/control/foreground.h"
#include "daemon/control/recorder_flags.h"
#include "libop/base/text.h"

namespace op {
namespace {

int operf(const Arguments& arguments) {
    ForegroundOptions options;
    Separation& separation = options.recorder.separation = {.library = true, .kernel = true};
    std::vector<std::uint32_t> pids;
    const auto add_pids = [&pids](const std::string& list) {
        for (const std::string& pid : trim(list).empty() ? Arguments{list} : split_list(list)) {
            pids.push_back(static_cast<std::uint32_t>(number_argument("--pid", pid, 1, INT32_MAX)));
        }
    };
    std::optional<bool> command_lines;
    CaptureOptions& capture = options.recorder.capture;
    bool has_stack_size = false;
    Command command{
        .synopsis = "[OPTION...] COMMAND [ARGUMENT...]\n       operf [OPTION...] --pid PID,...",
        .summary = "Profiles a command and all that it starts, and exits with the command's status.",
        .options =
            {
                {"session-dir", 'd', "DIR", "where sessions are kept (default ./oprofile_data)",
                 set_text(options.session_dir)},
                {"pid", 'p', "PID,...", "attach to running processes, until they end or SIGINT", add_pids},
                {"callgraph", 'g', "", "record whole call stacks; frame pointers are not needed",
                 [&](const std::string&) { capture.stack_depth = whole_stacks; }},
                stack_size_flag(capture, has_stack_size),
                {"cmdline", 0, "", "record command lines (the default for a COMMAND)",
                 [&](const std::string&) { command_lines = true; }},
                {"no-cmdline", 0, "", "do not: they can hold secrets",
                 [&](const std::string&) { command_lines = false; }},
                {"append", 'a', "", "add to the current session, rather than make it 'previous'",
                 set_flag(options.append)},
                {"separate-thread", 't', "", "have reports show a column for each thread",
                 set_flag(separation.thread)},
                {"separate-cpu", 'c', "", "store the CPU of each sample", set_flag(separation.cpu)},
            },
        .examples = {"operf ./program --its-option; opreport -l", "operf -g ./program; opreport --call-tree",
                     "operf --frequency=4000 -d /tmp/build-profile make -j8"},
        .options_end_at_operand = true,
    };
    std::ranges::move(recorder_flags(options.recorder), std::back_inserter(command.options));
    const std::optional<Arguments> operands = parse_command_line(command, arguments);
    if (!operands) {
        return 0;
    }
    if (operands->empty() == pids.empty()) {
        throw Error(pids.empty() ? "there is no command to profile" : "both a command and --pid were given",
                    "Give one of them, as in 'operf ./program' or 'operf --pid 4100'.");
    }
    check_stack_size(capture, has_stack_size, "-g");
    capture.command_lines = command_lines.value_or(pids.empty());
    return pids.empty() ? profile_command(options, *operands) : profile_processes(options, pids);
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
    return op::run_tool("operf", argc, argv, op::operf);
}
