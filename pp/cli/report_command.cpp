#include "pp/cli/report_command.h"

#include "libop/base/progress.h"
#include "libop/base/text.h"
#include "libop/session/wall_span.h"
#include "pp/cli/report_choice.h"
#include "pp/command/run_query.h"
#include "pp/diff/diff_report.h"
#include "pp/export/exports.h"
#include "pp/export/json_report.h"
#include "pp/select/time_selection.h"
#include "pp/text/stats_report.h"
#include "pp/text/text_parts.h"
#include "pp/text/text_reports.h"

#include <concepts>

namespace op {
namespace {

void write_header(const Profile& profile, const ReportOptions& options, Output& output) {
    if (!options.no_header) {
        output.write_line(join(header_lines(profile), "\n"));
    }
}

/// Writes each kind of report that is of one profile.
struct ReportWriter {
    const Profile& profile;
    const ReportOptions& options;
    Output& output;

    void operator()(const TextReport& report) const {
        write_header(profile, options, output);
        switch (report.view) {
            case View::flat:
                (options.query.depth == Depth::images ? write_image_summary : write_function_list)(
                    profile, options, output);
                break;
            case View::call_graph:
                write_call_graph(profile, options, output);
                break;
            case View::inclusive:
                write_inclusive_list(profile, options, output);
                break;
            case View::top_down:
            case View::bottom_up:
                write_call_tree(profile, options, report.view, output);
                break;
            case View::tasks:
                write_task_tree(profile, options, output);
                break;
        }
    }

    void operator()(const StatsReport& report) const {
        write_header(profile, options, output);
        if (report.with_tasks) {
            write_task_tree(profile, options, output);
        }
        output.write_line(join(stats_lines(profile.session), "\n"));
    }

    void operator()(const CsvReport& csv) const { write_csv_report(profile, options, csv.view, output); }
    void operator()(const JsonReport& json) const { write_json_report(profile, options, json.views, output); }
    void operator()(const XmlReport& xml) const { write_xml_report(profile, options, xml.view, output); }
    void operator()(const HtmlReport& html) const { write_html_page(profile, options, html.sources, output); }
    void operator()(const SvgReport& svg) const { write_svg_report(profile, options, svg.view, output); }
    void operator()(FoldedReport) const { write_folded_stacks(profile, options.query.group_by, output); }
    void operator()(PprofReport) const { write_pprof_file(profile, options, output); }
    void operator()(SpeedscopeReport) const { write_speedscope_file(profile, options, output); }
    void operator()(CallgrindReport) const { write_callgrind_file(profile, options, output); }
};

void keep_pprof_off_terminal(const Output& output) {
    if (output.is_terminal()) {
        throw Error("--format=pprof is binary, and the output is a terminal",
                    "Name a file with -o FILE, or send it down a pipe.");
    }
}

template <class Kind>
int run_report(const Kind& kind, const ReportOptions& options) {
    constexpr bool is_binary = std::same_as<Kind, PprofReport>;
    constexpr bool has_header = std::same_as<Kind, TextReport> || std::same_as<Kind, StatsReport>;
    // Fail before the query, which can be slow. A file is opened after it, so that a failure leaves it
    // intact.
    if (is_binary && options.output_file.empty()) {
        keep_pprof_off_terminal(Output());
    }
    const Profile profile = run_query(options.query);
    print_warnings(profile);
    if (!has_header || options.no_header) {
        announce_span(profile.session);
    }
    Output output = Output::open(options.output_file,
                                 options.command_lines ? Output::Readers::owner : Output::Readers::by_umask);
    if (is_binary) {
        keep_pprof_off_terminal(output);
    }
    ReportWriter{profile, options, output}(kind);
    output.flush();
    return 0;
}

int run_report(const DifferentialReport& report, const ReportOptions& options) {
    const Comparison comparison = compare_profiles(options.query, report.old_specification);
    Output output = Output::open(options.output_file);
    write_header(comparison.after, options, output);
    if (options.no_header) {
        announce_span(comparison.before.session);
        announce_span(comparison.after.session);
    } else if (const std::optional<UsedSpan>& span = comparison.before.session.span) {
        output.write_line("Old time span: " + used_span_text(*span));
    }
    write_differences(comparison, options, output);
    output.flush();
    return 0;
}

int run_report(const DiffOptions& diff, const ReportOptions& options) {
    return report_diff(diff, options);
}

}  // namespace

int run_opreport(const Arguments& arguments) {
    std::optional<ReportArguments> typed = parse_report_arguments(arguments);
    if (!typed) {
        return 0;
    }
    const ReportKind report = choose_report(*typed);
    const Progress progress("writing the report");
    return std::visit([&](const auto& kind) { return run_report(kind, typed->options); }, report);
}

}  // namespace op
