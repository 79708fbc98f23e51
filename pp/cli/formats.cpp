#include "pp/cli/formats.h"

#include "libop/base/text.h"
#include "pp/cli/format_rules.h"
#include "pp/export/callgrind_file.h"
#include "pp/export/csv_report.h"
#include "pp/export/html_page.h"
#include "pp/export/json_report.h"
#include "pp/export/pprof_file.h"
#include "pp/export/speedscope_file.h"
#include "pp/export/svg_report.h"
#include "pp/export/xml_report.h"
#include "pp/text/call_tree.h"
#include "pp/text/function_list.h"
#include "pp/text/image_summary.h"
#include "pp/text/stats_report.h"
#include "pp/text/task_tree.h"
#include "pp/text/text_parts.h"

#include <algorithm>
#include <array>

namespace op {
namespace {

void write_text_report(const Profile& profile, const ReportOptions& options, Output& output) {
    write_text_header(profile, options, output);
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

void write_folded_report(const Profile& profile, const ReportOptions& options, Output& output) {
    write_folded_stacks(profile, options.query.group_by, output);
}

constexpr auto formats = std::to_array<FormatInfo>({
    {Format::text, "text", prepare_report, write_text_report},
    {Format::json, "json", prepare_report, write_json_report},
    {Format::xml, "xml", prepare_report, write_xml_report},
    {Format::folded, "folded", prepare_report, write_folded_report},
    {Format::html, "html", prepare_page, write_html_page},
    {Format::svg, "svg", prepare_svg, write_svg_report},
    {Format::pprof, "pprof", prepare_pprof, write_pprof_file, true},
    {Format::speedscope, "speedscope", prepare_for_viewer, write_speedscope_file},
    {Format::callgrind, "callgrind", prepare_for_viewer, write_callgrind_file},
    {Format::csv, "csv", prepare_csv, write_csv_report},
});

}  // namespace

std::span<const FormatInfo> all_formats() {
    return formats;
}

const FormatInfo& format_info(Format format) {
    return *std::ranges::find(formats, format, &FormatInfo::format);
}

void write_text_header(const Profile& profile, const ReportOptions& options, Output& output) {
    if (!options.no_header) {
        for (const std::string& line : header_lines(profile)) {
            output.write_line(line);
        }
    }
}

}  // namespace op
