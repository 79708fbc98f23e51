#include "pp/cli/report_command.h"

#include "libop/base/progress.h"
#include "libop/session/wall_span.h"
#include "pp/cli/formats.h"
#include "pp/diff/diff_report.h"
#include "pp/select/time_selection.h"
#include "pp/text/function_list.h"

#include <fmt/format.h>

namespace op {
namespace {

void report_differences(const ReportOptions& options, const Specification& old_specification) {
    const Comparison comparison = compare_profiles(options.query, old_specification);
    Output output = Output::open(options.output_file);
    write_text_header(comparison.after, options, output);
    if (const std::optional<UsedSpan>& span = comparison.before.session.span; span && !options.no_header) {
        output.write_line("Old time span: " + used_span_text(*span));
    } else {
        announce_span(comparison.before.session);
    }
    if (options.no_header) {
        announce_span(comparison.after.session);
    }
    write_differences(comparison, options, output);
    output.flush();
}

void keep_binary_off_terminal(const FormatInfo& format, const Output& output) {
    if (format.is_binary && output.is_terminal()) {
        throw Error(fmt::format("--format={} is binary, and the output is a terminal", format.name),
                    "Name a file with -o FILE, or send it down a pipe.");
    }
}

}  // namespace

int run_opreport(const Arguments& arguments) {
    const std::optional<ReportOptions> options = parse_report_options(arguments);
    if (!options) {
        return 0;
    }
    const Progress progress("writing the report");
    if (options->old_specification && options->diff.wanted) {
        return report_diff(*options, *options->old_specification);
    }
    if (options->old_specification) {
        report_differences(*options, *options->old_specification);
        return 0;
    }
    const FormatInfo& format = format_info(options->format);
    if (options->output_file.empty()) {  // Before the wait. A file is not emptied until there is a profile.
        keep_binary_off_terminal(format, Output());
    }
    const Profile profile = run_query(options->query);
    print_warnings(profile);
    if (options->format != Format::text || options->no_header) {
        announce_span(profile.session);
    }
    Output output = Output::open(options->output_file,
                                 options->command_lines ? Output::Readers::owner : Output::Readers::by_umask);
    keep_binary_off_terminal(format, output);
    format.write(profile, *options, output);
    output.flush();
    return 0;
}

}  // namespace op
