#include "pp/view/view_commands.h"

#include "libop/base/text.h"
#include "libop/events/machine.h"
#include "libop/format/layout.h"
#include "pp/cli/report_arguments.h"
#include "pp/command/session_search.h"
#include "pp/view/screen.h"
#include "pp/view/viewer.h"

#include <cstdio>

namespace op {
namespace {

constexpr const char* live_span = "-10s..";

/// Without waiting for a query that is under way, whose thread must not see the statics destroyed.
[[noreturn]] void leave(int status) {
    std::fflush(nullptr);
    _exit(status);
}

[[noreturn]] void view_session(ViewSource source) {
    FoundSessions found = find_sessions_or_fleet(source.query.session_dir, source.query.specification);
    source.directories = std::move(found.directories);
    source.fleet = std::move(found.fleet);
    source.warnings = std::move(found.warnings);
    std::ignore = run_viewer(std::move(source), nullptr);
    leave(0);
}

struct TopOptions {
    Arguments for_operf;
    std::size_t targets = 0;
    std::string session_dir;
    bool has_stacks = true;
    bool has_driver = false;
};

Command describe(TopOptions& top, ViewSource& source) {
    const auto pass = [&top](Option option, bool is_target = false) {
        option.apply = [&top, is_target, name = "--" + option.name](const std::string& value) {
            top.for_operf.push_back(value.empty() ? name : name + "=" + value);
            top.targets += is_target ? 1 : 0;
            top.has_driver |= name == "--driver";
        };
        return option;
    };
    const auto follow = [&top](const std::string& directory) {
        top.session_dir = directory.empty() ? layout::system_session_dir : directory;
        ++top.targets;
    };
    return {
        .synopsis = "[OPTION...] [COMMAND [ARGUMENT...]]",
        .summary =
            "Shows live where the time goes.\nIt samples the whole machine, a cgroup, processes or a "
            "command, and "
            "leaves nothing behind. Press ? for its keys.",
        .options = {pass({"pid", 'p', "PID,...", "only these processes and their descendants"}, true),
                    pass({"cgroup", 0, "PATH", "only this cgroup"}, true),
                    {"daemon", 0, "", "follow the daemon's session, and record nothing", follow},
                    {"session-dir", 0, "DIR", "the same for another session directory", follow},
                    pass({"wall", 0, "", "sample waits too"}),
                    pass({"events", 'e', "SPEC,...", "what to sample; ophelp lists them"}),
                    pass({"frequency", 0, "HZ", "samples a second on a busy CPU"}),
                    pass({"driver", 0, "NAME", "module or perf", {}, {"module", "perf"}}),
                    {"no-callgraph", 0, "", "record no call stacks",
                     [&top](const std::string&) { top.has_stacks = false; }},
                    {"search-dirs", 0, "LIST", "where else to look for source files",
                     add_items(source.sources.folders)}},
        .examples = {"sudo optop", "optop ./program", "sudo optop --wall --pid 4100", "sudo optop --daemon"},
        .options_end_at_operand = true,
        .manual = {
            {"EXIT STATUS",
             "That of the command, if it had ended. Otherwise 0, or 1 if nothing could be recorded."}}};
}

Arguments operf_arguments(TopOptions top, const Arguments& command) {
    Arguments& arguments = top.for_operf;
    if (top.targets == 0 && !may_sample_cpus()) {
        throw Error("no permission to sample the whole machine",
                    "Run 'sudo optop', or name what is your own: 'optop --pid PID' or 'optop COMMAND'.");
    }
    if (top.targets == 0) {
        arguments.emplace_back("--system-wide");
    }
    if (top.has_stacks) {
        arguments.emplace_back("--callgraph");
    }
    if (!top.has_driver && access("/sys/module/opkin", F_OK) != 0) {  // A module that it loaded would stay.
        arguments.emplace_back("--driver=perf");
    }
    arguments.emplace_back("--max-size=512M");
    if (command.empty()) {
        arguments.emplace_back("--max-age=15m");
    } else {
        arguments.emplace_back("--");
        arguments.insert(arguments.end(), command.begin(), command.end());
    }
    return arguments;
}

}  // namespace

int run_optop(const Arguments& arguments) {
    TopOptions top;
    ViewSource source{.span = live_span, .is_live = true};
    const std::optional<Arguments> command = parse_command_line(describe(top, source), arguments);
    if (!command) {
        return 0;
    }
    top.targets += command->empty() ? 0 : 1;
    if (top.targets > 1) {
        throw Error("only one of a command, --pid, --cgroup and a session can be given",
                    "Leave out the others.");
    }
    if (!top.session_dir.empty() && (!top.for_operf.empty() || !top.has_stacks)) {
        throw Error("a session that is followed has its recorder's settings",
                    "Leave out the options for recording.");
    }
    Screen::require_terminal();
    if (!top.session_dir.empty()) {
        source.query.session_dir = top.session_dir;
        view_session(std::move(source));
    }
    LiveRecording recording(operf_arguments(top, *command));
    source.query.session_dir = recording.session_dir();
    source.directories = {recording.session_dir() + "/samples/current"};
    source.span = command->empty() ? live_span : "";
    const bool has_shown = run_viewer(std::move(source), &recording);
    const int status = std::max(recording.exit_status().value_or(0), has_shown ? 0 : 1);
    recording.finish(!has_shown || (command->empty() && status != 0));
    leave(status);
}

int run_stored_view(const Arguments& arguments) {
    const std::optional<ReportArguments> typed = parse_report_arguments(arguments);
    if (!typed) {
        return 0;
    }
    typed->refuse("--tui",
                  {"--format", "--output-file", "--diff", "--fail-above", "--group-by", "--group-by=host",
                   "--critical-path"},
                  "The view has keys for what it shows: press ? there. Leave that option out.");
    typed->ignore(
        "the view, which has keys of its own",
        {"--details", "--debug-info", "--callgraph", "--inclusive", "--call-tree", "--bottom-up", "--tree",
         "--waits", "--stats", "--threshold", "--sort", "--reverse-sort", "--global-percent"});
    Screen::require_terminal();
    ViewSource source{.query = typed->options.query, .sources = typed->sources};
    source.query.specification = parse_specification(typed->operands);
    source.query.global_percent = false;
    source.query.wait_need = source.query.latency ? WaitNeed::stacks : WaitNeed::none;
    source.span = join(source.query.specification.times, ",");
    std::ranges::copy_if(typed->operands, std::back_inserter(source.words),
                         [](const std::string& word) { return !word.starts_with("time:"); });
    check_source_search(source.sources);
    view_session(std::move(source));
}

}  // namespace op
