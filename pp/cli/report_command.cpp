#include "libop/base/progress.h"
#include "libop/session/elapsed.h"
#include "pp/cli/commands.h"
#include "pp/cli/comparison_reports.h"
#include "pp/cli/open_report.h"
#include "pp/cli/report_choice.h"
#include "pp/command/run_query.h"
#include "pp/select/time_selection.h"
#include "pp/text/text_reports.h"

namespace op {
namespace {

[[noreturn]] void hand_over_to_view(Arguments arguments) {
    arguments.insert(arguments.begin(), "opreport");
    std::vector<char*> words;
    for (std::string& argument : arguments) {
        words.push_back(argument.data());
    }
    words.push_back(nullptr);
    const std::string program = sibling_program("optop");
    execv(program.c_str(), words.data());
    throw os_error("cannot run " + program, errno, "Install opkin's commands together.");
}

void keep_pprof_off_terminal(const Output& output) {
    if (output.is_terminal()) {
        throw Error("--format=pprof is binary, and the output is a terminal",
                    "Name a file with -o FILE, or send it down a pipe.");
    }
}

int run_report(const ProfileReport& report, const ReportOptions& options) {
    const bool is_binary = report.form == ProfileReport::Form::binary;
    const bool has_header = report.form == ProfileReport::Form::text_with_header && !options.no_header;
    // Fail before the query, which can be slow. A file is opened after it, so that a failure leaves it
    // intact.
    if (is_binary && options.output_file.empty()) {
        keep_pprof_off_terminal(Output());
    }
    const Profile profile = run_query(options.query);
    print_warnings(profile);
    if (!has_header) {
        announce_span(profile.session);
    }
    Output output =
        open_report(options, options.command_lines ? Output::Readers::owner : Output::Readers::by_umask);
    if (const Elapsed elapsed = elapsed_of(profile.session.recordings);
        has_header && output.is_terminal() && elapsed.mostly_waited() && !elapsed.has_waits) {
        notice(elapsed.advice());
    }
    if (is_binary) {
        keep_pprof_off_terminal(output);
    }
    if (has_header) {
        write_header(profile, output);
    }
    report.write(profile, options, output);
    output.finish();
    return 0;
}

}  // namespace

int run_opreport(const Arguments& arguments) {
    std::optional<ReportArguments> typed = parse_report_arguments(arguments);
    if (!typed) {
        return 0;
    }
    if (typed->has("--tui")) {
        hand_over_to_view(arguments);
    }
    const ReportKind report = choose_report(*typed);
    const Progress progress("writing the report");
    return std::visit([&](const auto& kind) { return run_report(kind, typed->options); }, report);
}

}  // namespace op
