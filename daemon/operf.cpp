#include "daemon/control/foreground.h"
#include "daemon/control/recorder_flags.h"

namespace op {
namespace {

int operf(const Arguments& arguments) {
    ForegroundOptions options;
    Separation& separation = options.recorder.separation = {.library = true, .kernel = true};
    Command command{
        .synopsis = "[OPTION...] COMMAND [ARGUMENT...]",
        .summary = "Profiles a command and all that it starts, and exits with the command's status.",
        .options =
            {
                {"session-dir", 'd', "DIR", "where sessions are kept (default ./oprofile_data)",
                 set_text(options.session_dir)},
                {"append", 'a', "", "add to the current session, rather than make it 'previous'",
                 set_flag(options.append)},
                {"separate-thread", 't', "", "have reports show a column for each thread",
                 set_flag(separation.thread)},
                {"separate-cpu", 'c', "", "store the CPU of each sample", set_flag(separation.cpu)},
            },
        .examples = {"operf ./program --its-option; opreport -l",
                     "operf --frequency=4000 -d /tmp/build-profile make -j8"},
        .options_end_at_operand = true,
    };
    std::ranges::move(recorder_flags(options.recorder), std::back_inserter(command.options));
    const std::optional<Arguments> operands = parse_command_line(command, arguments);
    if (operands && operands->empty()) {
        throw Error("there is no command to profile", "Give one, as in: operf ./program");
    }
    return operands ? profile_command(options, *operands) : 0;
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
    return op::run_tool("operf", argc, argv, op::operf);
}
