#include "pp/cli/report_choice.h"

#include "pp/export/exports.h"
#include "pp/fleet/fleet_reader.h"
#include "pp/text/text_reports.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

namespace op {
namespace {

/// The reports that OProfile did not have.
const OptionNames newer_reports{"--inclusive", "--bottom-up", "--call-tree",    "--tree",
                                "--stats",     "--waits",     "--critical-path"};
const OptionNames stack_reports{"--format=folded", "--callgraph", "--inclusive", "--bottom-up",
                                "--call-tree"};
const OptionNames layout_options{"--callgraph",      "--details",        "--debug-info", "--show-address",
                                 "--accumulated",    "--threshold",      "--sort",       "--reverse-sort",
                                 "--global-percent", "--long-filenames", "--no-header"};
const OptionNames page_options{"--no-source", "--search-dirs", "--trust-sources"};

std::set<View> views_of(const ReportArguments& typed) {
    constexpr std::array<std::pair<std::string_view, View>, 7> options{
        {{"--callgraph", View::call_graph},
         {"--inclusive", View::inclusive},
         {"--call-tree", View::top_down},
         {"--bottom-up", View::bottom_up},
         {"--tree", View::tasks},
         {"--waits", View::waits},
         {"--critical-path", View::critical_path}}};
    std::set<View> views;
    for (const auto& [name, view] : options) {
        if (typed.has(name)) {
            views.insert(view);
        }
    }
    return views;
}

void check_stack_report(const ReportArguments& typed, std::string_view report) {
    if (typed.format != "json") {
        const std::string cure = "Each is a report of its own. Run opreport once for each.";
        typed.refuse(report, stack_reports, cure);
        typed.refuse(report, {"--tree", "--stats", "--waits", "--critical-path"}, cure);
    }
    typed.refuse(report, {"--details"},
                 "Stacks are shown by function. For one function's addresses, use 'opreport -d -i NAME'.");
    if (typed.has("--callgraph")) {
        typed.refuse(report, {"--inlines"},
                     "It shows real calls only. --inclusive and --call-tree show inlined functions.");
    } else {
        typed.refuse(report, {"--accumulated"}, "It has no running totals. Leave that option out.");
    }
    if (typed.format == "folded") {
        typed.refuse(report, {"--debug-info", "--show-address", "--threshold", "--sort", "--reverse-sort"},
                     "Folded stacks have every sample, by name alone and in order of name. Try --call-tree.");
    }
}

void complete_query(ReportArguments& typed) {
    ReportOptions& options = typed.options;
    const std::set<View>& views = options.views;
    Query& query = options.query;
    const bool is_folded = typed.format == "folded";
    const bool has_lines_of_text = typed.format == "text" || typed.format == "csv";
    const bool has_call_tree = views.contains(View::top_down) || views.contains(View::bottom_up);
    const bool needs_inlined_frames = is_folded || has_call_tree || views.contains(View::inclusive);
    if (needs_inlined_frames || views.contains(View::call_graph)) {
        query.stacks = StackQuery{.inlined_frames = needs_inlined_frames,
                                  .whole_waits = is_folded || (options.view() == View::top_down &&
                                                               !views.contains(View::bottom_up))};
    }
    if (is_folded || (has_call_tree && has_lines_of_text)) {  // These have room for only one column.
        query.one_event = query.merge.processes = query.merge.threads = query.merge.cpus = true;
    }

    options.show_addresses |= query.depth == Depth::addresses;
    const bool lists_functions = query.latency && !typed.has("--tree") && !typed.has("--stats");
    if (lists_functions || query.stacks || options.show_lines || options.show_addresses ||
        options.accumulated || query.inlines || query.filters_symbols() || typed.format == "xml") {
        query.depth = std::max(query.depth, Depth::functions);
    }
    if (options.show_lines || std::ranges::count(options.order.keys, SortKey::line) > 0) {
        query.lines = Lines::own;
    }

    query.count_tasks = views.contains(View::tasks);
    query.allows_empty = typed.format == "json" || query.count_tasks || typed.has("--stats");
    if (query.allows_empty || typed.format == "xml") {
        query.separated = query.allows_empty ? Separated::merged : Separated::in_owners;
    }
    if (query.count_tasks && has_lines_of_text) {
        query.one_event = true;
        if (query.group_by.cpu || query.group_by.cgroup || options.show_lines || options.show_addresses) {
            throw Error("--tree has a line for each task, and cannot split it further",
                        "Choose with cpu:N or cgroup:GLOB, or see one branch's functions with 'opreport -l "
                        "subtree:PID'.");
        }
    }
}

/// After complete_query(), for --waits and --critical-path.
void ask_for_waits(ReportArguments& typed, std::string_view report) {
    const std::string cure = "Each is a report of its own, in text or JSON. Run opreport once for each.";
    typed.refuse(report, {"--format=csv"}, "It is written as text, or with --format=json.");
    typed.refuse(report, {"--latency", "--details", "--group-by"}, cure);
    if (typed.has("--critical-path")) {
        typed.refuse("--critical-path", {"--group-by=host"},
                     "It follows one command. Choose its host with host:NAME.");
    }
    if (typed.format != "json") {
        typed.refuse(report, {"--tree", "--stats", "--critical-path"}, cure);
        typed.ignore(report, {"--debug-info", "--show-address", "--accumulated", "--sort", "--reverse-sort"});
    }
    Query& query = typed.options.query;
    query.stacks = query.stacks.value_or(StackQuery{.inlined_frames = query.inlines});
    query.stacks->causes = query.stacks->detail.thread = typed.has("--waits");
    query.stacks->spans = typed.has("--critical-path");
    query.wait_need = query.stacks->spans ? WaitNeed::stacks : WaitNeed::totals;
    query.depth = Depth::functions;
    query.separated = Separated::merged;
    query.count_tasks = query.allows_empty = true;
}

/// Shares in CSV are never nested, and only a row that is one process has a command line.
void drop_unused_csv_options(ReportArguments& typed) {
    ReportOptions& options = typed.options;
    if (!options.query.has_filters()) {
        typed.ignore("CSV without a filter, whose shares are all of the grand total", {"--global-percent"});
        typed.given.erase("--global-percent");
        options.query.global_percent = false;
    }
    typed.ignore("the CSV of --callgraph", {typed.has("--callgraph") ? "--accumulated" : ""});
    if (!typed.has("--tree") && !options.query.group_by.process) {
        typed.ignore("CSV without a row for each process; add --group-by=process", {"--cmdline"});
        options.command_lines = false;
    }
}

void mention_unused_options(const ReportArguments& typed) {
    const ReportOptions& options = typed.options;
    const Query& query = options.query;
    const std::string_view global_without_filter = query.has_filters() ? "" : "--global-percent";
    if (typed.format == "xml") {
        typed.ignore("XML", {"--sort", "--reverse-sort", "--accumulated", "--global-percent", "--no-header"});
    } else if (typed.format == "json") {
        typed.ignore("JSON, which has every row and plain counts, with the totals before any filter",
                     {"--threshold", "--accumulated", "--global-percent", "--no-header"});
    } else if (typed.format == "folded") {
        typed.ignore("folded stacks", {"--global-percent", "--no-header", "--long-filenames"});
    } else if (const bool is_tree = typed.has("--tree"); is_tree || typed.has("--stats")) {
        const std::string_view report = is_tree ? "--tree" : "--stats";
        const bool asks_for_functions =
            query.depth != Depth::images &&
            (!query.filters_symbols() || options.accumulated || options.show_addresses || options.show_lines);
        typed.ignore(report,
                     {"--sort", "--reverse-sort", is_tree ? global_without_filter : "--global-percent"});
        ignore_in(report, {{asks_for_functions, "an option for tables of functions, such as --symbols,"}});
        typed.ignore(report, {is_tree ? "" : "--threshold", is_tree ? "" : "--group-by"});
    } else if (query.depth == Depth::images) {
        const bool by_function =
            std::ranges::any_of(options.order.keys, [](SortKey key) { return key >= SortKey::symbol; });
        ignore_in("the summary of images; add --symbols", {{by_function, "--sort by symbol, debug or vma"}});
    } else if (query.depth == Depth::functions && !typed.has("--callgraph")) {
        typed.ignore("this report, which has no filter and no nested rows", {global_without_filter});
    }
    typed.ignore("any format but html", page_options);
}

auto text_writer(const ReportOptions& options) {
    switch (options.view()) {
        case View::call_graph:
            return write_call_graph;
        case View::inclusive:
            return write_inclusive_list;
        case View::top_down:
        case View::bottom_up:
            return write_call_tree;
        case View::tasks:
            return write_task_tree;
        case View::waits:
            return write_wait_list;
        case View::critical_path:
            return write_path_steps;
        case View::flat:
            break;
    }
    return options.query.depth == Depth::images ? write_image_summary : write_function_list;
}

/// For the formats in which the options choose the rows: text, CSV, JSON, XML and folded stacks.
ProfileReport choose_table(ReportArguments& typed) {
    if (typed.format == "csv") {
        typed.refuse("--format=csv", {"--stats"}, "The accounts are no table. Use --format=json.");
    } else if (typed.format == "xml") {
        const std::string cure = "OProfile's XML has no place for that. Use --format=json.";
        typed.refuse("--xml", newer_reports, cure);
        typed.refuse("--xml", {"--group-by=cgroup", "--group-by=host"}, cure);
    }
    if (typed.has("--bottom-up")) {
        typed.given.erase("--call-tree");
    }
    if (const auto* report = std::ranges::find_if(stack_reports, [&](auto name) { return typed.has(name); });
        report != stack_reports.end()) {
        check_stack_report(typed, *report);
    }
    typed.options.views = views_of(typed);
    complete_query(typed);
    if (typed.has("--waits") || typed.has("--critical-path")) {
        ask_for_waits(typed, typed.has("--waits") ? "--waits" : "--critical-path");
    }

    if (typed.format == "csv") {
        drop_unused_csv_options(typed);
        mention_unused_options(typed);
        return {write_csv_report};
    }
    mention_unused_options(typed);
    if (!typed.has("--tree")) {
        typed.ignore("this report; --tree shows command lines", {"--cmdline"});
        typed.options.command_lines = false;
    }
    if (typed.format == "json") {
        return {write_json_report};
    }
    if (typed.format == "xml") {
        return {write_xml_report};
    }
    if (typed.format == "folded") {
        return {write_folded_stacks};
    }
    if (typed.has("--waits") || typed.has("--critical-path")) {  // These have headings of their own.
        return {text_writer(typed.options)};
    }
    return {typed.has("--stats") ? write_stats : text_writer(typed.options),
            ProfileReport::Form::text_with_header};
}

/// An export has every stack. It mentions each option for the look of a report that is not among `obeyed`.
StackQuery& ask_for_export(ReportArguments& typed, std::string_view title, OptionNames obeyed) {
    for (const OptionNames names : {newer_reports, layout_options, page_options}) {
        for (const std::string_view name : names) {
            typed.ignore(title, {std::ranges::count(obeyed, name) == 0 ? name : ""});
        }
    }
    Query& query = typed.options.query;
    query.depth = Depth::functions;
    query.lines = Lines::own;
    query.separated = Separated::merged;
    return query.stacks.emplace(StackQuery{.inlined_frames = true});
}

ProfileReport choose_page(ReportArguments& typed) {
    StackQuery& stacks = ask_for_export(typed, "the HTML page, which has controls of its own",
                                        {"--debug-info", "--long-filenames", "--global-percent",
                                         "--no-source", "--search-dirs", "--trust-sources"});
    stacks.timeline = stacks.spans = stacks.detail.thread = true;
    typed.options.query.count_tasks = typed.options.query.allows_empty = true;
    const auto sources = typed.has("--no-source") ? std::nullopt : std::optional(typed.sources);
    return {std::bind_front(write_html_page, sources)};
}

ProfileReport choose_flame_graph(ReportArguments& typed) {
    ReportOptions& options = typed.options;
    StackQuery& stacks = ask_for_export(typed, "a flame graph",
                                        {"--call-tree", "--bottom-up", "--threshold", "--debug-info",
                                         "--long-filenames", "--global-percent"});
    stacks.detail.process = true;
    stacks.detail.thread = options.command_lines;
    options.query.lines = options.show_lines ? Lines::own : Lines::none;
    options.query.one_event = true;
    stacks.whole_waits = !typed.has("--bottom-up");
    options.views = {typed.has("--bottom-up") ? View::bottom_up : View::top_down};
    return {write_svg_report};
}

ProfileReport choose_viewer_file(ReportArguments& typed) {
    // Only callgrind's format has a place for a total beyond its own samples.
    StackQuery& stacks = ask_for_export(
        typed, "a file for a viewer, which has controls of its own",
        {"--debug-info", "--long-filenames", typed.format == "callgrind" ? "--global-percent" : ""});
    stacks.detail.process = typed.options.command_lines;
    stacks.whole_waits = typed.format != "callgrind";
    if (typed.format == "speedscope") {
        return {write_speedscope_file};
    }
    stacks.addresses = true;
    if (typed.format == "callgrind") {
        return {write_callgrind_file};
    }
    const Merging& merge = typed.options.query.merge;
    stacks.detail = stacks.detail | Grouping{.process = !merge.processes,
                                             .thread = !merge.threads,
                                             .cpu = !merge.cpus,
                                             .cgroup = true,
                                             .host = true};
    return {write_pprof_file, ProfileReport::Form::binary};
}

ProfileReport choose_trace(ReportArguments& typed) {
    typed.refuse("--format=trace", {"--latency"},
                 "A trace has times, and no weights. Leave that option out.");
    Query& query = typed.options.query;
    ask_for_export(typed, "a trace", {}) = {.inlined_frames = query.inlines, .spans = true};
    query.lines = Lines::none;
    query.count_tasks = query.allows_empty = true;
    return {write_trace_file};
}

DifferentialReport choose_differential(ReportArguments& typed, const Specification& old_specification) {
    const std::string cure =
        "It is a table of functions, in text. Leave that option out." + typed.format_remark;
    typed.refuse("a differential report", newer_reports, cure);
    typed.refuse("a differential report",
                 {"--details", "--callgraph", "--group-by", "--group-by=host", "--xml", "--format"}, cure);
    typed.options.query.depth = Depth::functions;
    choose_table(typed);
    return {old_specification};
}

}  // namespace

ReportKind choose_report(ReportArguments& typed) {
    if (typed.options.query.latency) {
        typed.options.query.wait_need = WaitNeed::stacks;
    }
    if (!typed.has("--tree") || typed.format != "text") {
        typed.ignore("any report but the text of --tree", {"--expand"});
    }
    if (typed.has("--diff") || typed.has("--fail-above") || typed.has("--drift")) {
        return choose_diff(typed);
    }
    const std::optional<SpecificationPair> pair = parse_braces(typed.operands);
    typed.options.query.specification = pair ? pair->after : parse_specification(typed.operands);
    for (const std::string_view name : {"--tree", "--critical-path", "--format=trace", "--cmdline"}) {
        if (typed.has(name) && !typed.options.query.specification.fleet.empty()) {
            throw fleet::needs_local_session(name);
        }
    }
    typed.ignore("a fleet", {typed.options.query.specification.fleet.empty() || pair ? "" : "--session-dir"});
    check_source_search(typed.sources);
    if (pair) {
        return choose_differential(typed, pair->before);
    }
    if (typed.format == "html") {
        return choose_page(typed);
    }
    if (typed.format == "svg") {
        return choose_flame_graph(typed);
    }
    if (typed.format == "trace") {
        return choose_trace(typed);
    }
    const bool is_for_viewer =
        typed.format == "pprof" || typed.format == "speedscope" || typed.format == "callgrind";
    return is_for_viewer ? choose_viewer_file(typed) : choose_table(typed);
}

}  // namespace op
