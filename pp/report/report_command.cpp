#include "pp/report/report_command.h"

#include "libop/base/text.h"
#include "pp/export/html_page.h"
#include "pp/report/call_tree.h"
#include "pp/report/function_list.h"
#include "pp/report/image_summary.h"
#include "pp/report/json_report.h"
#include "pp/report/stats_report.h"
#include "pp/report/task_tree.h"
#include "pp/report/text_parts.h"
#include "pp/report/xml_report.h"

namespace op {
namespace {

void write_header(const Profile& profile, const ReportOptions& options, Output& output) {
    if (!options.no_header) {
        for (const std::string& line : header_lines(profile)) {
            output.write_line(line);
        }
    }
}

void report_differences(const ReportOptions& options, const Specification& old_specification) {
    const Comparison comparison = compare_profiles(options.query, old_specification);
    Output output = Output::open(options.output_file);
    write_header(comparison.after, options, output);
    write_differences(comparison, options, output);
    output.flush();
}

void write_text_report(const Profile& profile, const ReportOptions& options, Output& output) {
    write_header(profile, options, output);
    if (options.tree || options.stats) {
        if (options.tree) {
            write_task_tree(profile, options, output);
        }
        if (options.stats) {
            output.write_line(join(stats_lines(profile.session), "\n"));
        }
    } else if (options.call_graph) {
        write_call_graph(call_graph_of(profile), profile, options, output);
    } else if (options.inclusive) {
        write_inclusive_list(profile, options, output);
    } else if (options.call_tree) {
        write_call_tree(profile, options, output);
    } else if (options.query.depth == Depth::images) {
        write_image_summary(profile, options, output);
    } else {
        write_function_list(profile, options, output);
    }
}

}  // namespace

int run_opreport(const Arguments& arguments) {
    const std::optional<ReportOptions> options = parse_report_options(arguments);
    if (!options) {
        return 0;
    }
    if (options->old_specification) {
        report_differences(*options, *options->old_specification);
        return 0;
    }
    const Profile profile = run_query(options->query);
    print_warnings(profile);
    Output output = Output::open(options->output_file);
    switch (options->format) {
        case Format::text:
            write_text_report(profile, *options, output);
            break;
        case Format::folded:
            write_folded_stacks(profile, options->query.group_by, output);
            break;
        case Format::html:
            write_html_page(profile, *options, output);
            break;
        case Format::xml:
            write_xml_report(profile, *options, output);
            break;
        case Format::json:
            write_json_report(profile, *options, output);
            break;
    }
    output.flush();
    return 0;
}

}  // namespace op
