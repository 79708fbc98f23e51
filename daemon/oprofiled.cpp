#include "daemon/import/import_main.h"
#include "daemon/lossless/watchdog.h"
#include "daemon/service/service.h"
#include "daemon/settings/setting_flags.h"

namespace op {
namespace {

constexpr std::string_view help_order =
    "session-dir group cgroup cmdline callgraph wall stack-size start foreground separate-lib "
    "separate-kernel "
    "separate-thread separate-cpu vmlinux no-vmlinux kernel-range image buffer-size cpu-buffer-size verbose "
    "events frequency no-keep-images max-image-size";

int oprofiled(const Arguments& arguments) {
    ServiceOptions options;
    GivenSettings given;
    const std::vector<Option> own_options{
        {"start", 0, "", "sample at once", set_flag(options.start)},
        {"foreground", 0, "", "do not detach, and log to standard error", set_flag(options.foreground)},
        obsolete_flag(kernel_range_option, given),
    };
    const Command command{
        .synopsis = "[OPTION...]",
        .summary =
            "The profiling daemon, normally started by opcontrol.\n"
            "SIGUSR1 starts sampling, SIGUSR2 stops it, SIGHUP begins a new recording, and SIGTERM ends it.",
        .options = with_setting_flags(in_oprofiled, given, own_options, help_order),
        .examples = {"oprofiled --foreground --start --session-dir=/var/lib/oprofile"},
        .takes_operands = false,
        .manual = {{"FILES",
                    "In the session directory, lock holds the daemon's pid, and samples/oprofiled.log its "
                    "messages."}},
    };
    if (!parse_command_line(command, arguments)) {
        return 0;
    }
    check_stack_size(given, "--callgraph=N");
    options.settings = given.values;
    Separation& separation = options.settings.recorder.separation;
    separation.library |= separation.kernel;
    return run_service(options);
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
    if (argc > 0 && *argv == op::perf_importer_name) {
        return op::run_tool("opimport", argc, argv, op::run_perf_importer);
    }
    return op::run_recorder("oprofiled", argc, argv, op::oprofiled);
}
