#include "pp/cli/format_rules.h"

#include "pp/query/query_options.h"

#include <algorithm>
#include <utility>

namespace op {
namespace {

bool has_rows_of_text(const ReportOptions& options) {
    return options.format == Format::text || options.format == Format::csv;
}

void check_stack_options(const ReportOptions& options) {
    const bool folded = options.format == Format::folded;
    std::vector<GivenOption> reports{{folded, "--format=folded"},
                                     {options.call_graph, "--callgraph"},
                                     {options.inclusive, "--inclusive"},
                                     {options.call_tree, options.bottom_up ? "--bottom-up" : "--call-tree"}};
    const std::string_view report = std::ranges::find(reports, true, &GivenOption::first)->second;
    reports.insert(reports.end(), {{options.tree, "--tree"}, {options.stats, "--stats"}});
    if (options.format != Format::json) {
        refuse_with(report, reports, "Each is a report of its own. Run opreport once for each.");
    }
    refuse_with(report, {{options.query.depth == Depth::addresses, "--details"}},
                "Stacks are shown by function. For one function's addresses, use 'opreport -d -i NAME'.");
    if (options.call_graph) {
        refuse_with("--callgraph", {{options.query.inlines, "--inlines"}},
                    "It shows real calls only. --inclusive and --call-tree show inlined functions.");
    } else {
        refuse_with(report, {{options.accumulated, "--accumulated"}},
                    "It has no running totals. Leave that option out.");
    }
    if (folded) {
        refuse_with(report,
                    {{options.show_lines, "--debug-info"},
                     {options.show_addresses, "--show-address"},
                     {options.threshold > 0, "--threshold"},
                     {!options.order.keys.empty(), "--sort"},
                     {options.order.reversed, "--reverse-sort"}},
                    "Folded stacks have every sample, by name alone and in order of name. Try --call-tree.");
    }
}

void ask_for_stacks(ReportOptions& options) {
    Query& query = options.query;
    options.call_tree |= options.bottom_up;
    const bool folded = options.format == Format::folded;
    if (options.inclusive || options.call_tree || folded) {
        query.stacks = Stacks::with_inlined_frames;
    } else if (options.call_graph) {
        query.stacks = Stacks::real_frames;
    } else {
        return;
    }
    check_stack_options(options);
    query.depth = Depth::functions;
    if (folded || (options.call_tree && has_rows_of_text(options))) {  // They have room for one class.
        query.one_event = true;
        query.merge.processes = query.merge.threads = query.merge.cpus = true;
    }
}

/// The reports that only text and JSON have.
std::vector<GivenOption> other_reports(const ReportOptions& options) {
    return {{options.inclusive, "--inclusive"},
            {options.bottom_up, "--bottom-up"},
            {options.call_tree, "--call-tree"},
            {options.tree, "--tree"},
            {options.stats, "--stats"}};
}

void check_xml_options(const ReportOptions& options) {
    const std::string cure = "OProfile's XML has no place for that. Use --format=json.";
    refuse_with("--xml", other_reports(options), cure);
    refuse_with("--xml", {{options.query.group_by.cgroup, "--group-by=cgroup"}}, cure);
}

void check_differential_options(const ReportOptions& options) {
    std::vector<GivenOption> others = other_reports(options);
    others.insert(others.end(), {{options.query.depth == Depth::addresses, "--details"},
                                 {options.call_graph, "--callgraph"},
                                 {options.query.group_by.any(), "--group-by"},
                                 {options.format == Format::xml, "--xml"},
                                 {options.format != Format::text, "--format"}});
    refuse_with("a differential report", others,
                "It is a table of functions, in text. Leave that option out.");
}

bool sorts_by_function(const RowOrder& order) {
    return std::ranges::any_of(order.keys, [](SortKey key) { return key >= SortKey::symbol; });
}

/// An option that does no harm is not an error, but neither is it passed over in silence.
void mention_idle_options(const ReportOptions& options) {
    const Query& query = options.query;
    const GivenOption sort{!options.order.keys.empty(), "--sort"};
    const GivenOption reverse{options.order.reversed, "--reverse-sort"};
    const GivenOption accumulated{options.accumulated, "--accumulated"};
    const GivenOption global{options.query.global_percent, "--global-percent"};
    const GivenOption idle_global{global.first && !query.has_filters(), global.second};
    const GivenOption no_header{options.no_header, "--no-header"};
    const GivenOption threshold{options.threshold > 0, "--threshold"};
    if (options.format == Format::xml) {
        ignore_in("XML", {sort, reverse, accumulated, global, no_header});
    } else if (options.format == Format::json) {
        ignore_in("JSON, which has every row and plain counts, with the totals before any filter",
                  {threshold, accumulated, global, no_header});
    } else if (options.format == Format::folded) {
        ignore_in("folded stacks", {global, no_header, {options.long_names, "--long-filenames"}});
    } else if (options.tree || options.stats) {
        const bool filters = !query.included_symbols.empty() || !query.excluded_symbols.empty();
        ignore_in(options.tree ? "--tree" : "--stats",
                  {sort,
                   reverse,
                   options.tree ? idle_global : global,
                   {query.depth != Depth::images &&
                        (!filters || options.accumulated || options.show_addresses || options.show_lines),
                    "an option for tables of functions, such as --symbols,"},
                   {threshold.first && !options.tree, threshold.second},
                   {query.group_by.any() && !options.tree, "--group-by"}});
    } else if (query.depth == Depth::images) {
        ignore_in("the summary of images; add --symbols",
                  {{sorts_by_function(options.order), "--sort by symbol, debug or vma"}});
    } else if (query.depth == Depth::functions && !options.call_graph) {
        ignore_in("this report, which has no filter and no nested rows", {idle_global});
    }
}

/// Makes the query ask for all that the options need.
void complete(ReportOptions& options) {
    Query& query = options.query;
    if (options.format == Format::xml) {
        check_xml_options(options);
    }
    ask_for_stacks(options);
    query.nested_classes = options.format == Format::xml;
    options.show_addresses |= query.depth == Depth::addresses;
    if (options.show_lines || options.show_addresses || options.accumulated || query.inlines ||
        query.nested_classes || options.old_specification || !query.included_symbols.empty() ||
        !query.excluded_symbols.empty()) {
        query.depth = std::max(query.depth, Depth::functions);
    }
    query.lines = options.show_lines || std::ranges::count(options.order.keys, SortKey::line) > 0;
    query.count_tasks = options.tree;
    const bool draws_tasks = options.tree && has_rows_of_text(options);
    query.one_event |= draws_tasks;
    query.classes = options.format != Format::json && !options.tree && !options.stats;
    if (draws_tasks &&
        (query.group_by.cpu || query.group_by.cgroup || options.show_lines || options.show_addresses)) {
        throw Error("--tree has a line for each task, and cannot split it further",
                    "Choose with cpu:N or cgroup:GLOB, or see one branch's functions with 'opreport -l "
                    "subtree:PID'.");
    }
}

void mention_page_options(const ReportOptions& options) {
    ignore_in("any format but html", {{options.no_source, "--no-source"},
                                      {!options.sources.folders.empty(), "--search-dirs"},
                                      {options.query.image_search.trust_sources, "--trust-sources"}});
}

/// Mentions every option for the look of a report that is not among `obeyed`.
void obey_only(const ReportOptions& options, std::string_view format, std::vector<std::string_view> obeyed) {
    std::vector<GivenOption> given = other_reports(options);
    given.insert(given.end(), {{options.call_graph, "--callgraph"},
                               {options.query.depth == Depth::addresses, "--details"},
                               {options.show_lines, "--debug-info"},
                               {options.show_addresses, "--show-address"},
                               {options.accumulated, "--accumulated"},
                               {options.threshold > 0, "--threshold"},
                               {!options.order.keys.empty(), "--sort"},
                               {options.order.reversed, "--reverse-sort"},
                               {options.query.global_percent, "--global-percent"},
                               {options.long_names, "--long-filenames"},
                               {options.no_header, "--no-header"},
                               {options.no_source, "--no-source"},
                               {!options.sources.folders.empty(), "--search-dirs"},
                               {options.query.image_search.trust_sources, "--trust-sources"}});
    std::erase_if(given,
                  [&](const GivenOption& option) { return std::ranges::count(obeyed, option.second) > 0; });
    ignore_in(format, given);
}

/// Whole stacks, with a column for each event.
void ask_for_exported_stacks(ReportOptions& options) {
    Query& query = options.query;
    query.stacks = Stacks::with_inlined_frames;
    query.depth = Depth::functions;
    query.task_columns = false;
}

}  // namespace

void prepare_report(ReportOptions& options) {
    complete(options);
    mention_idle_options(options);
    mention_page_options(options);
    ignore_in("this report; --tree shows command lines",
              {{!options.tree && std::exchange(options.command_lines, false), "--cmdline"}});
}

void prepare_differential_report(ReportOptions& options) {
    check_differential_options(options);
    prepare_report(options);
}

void prepare_page(ReportOptions& options) {
    Query& query = options.query;
    obey_only(options, "the HTML page, which has controls of its own",
              {"--debug-info", "--long-filenames", "--global-percent", "--no-source", "--search-dirs",
               "--trust-sources"});
    query.stacks = Stacks::with_inlined_frames;
    query.depth = Depth::functions;
    query.lines = query.count_tasks = query.stacks_by_task_and_time = true;
    query.classes = false;
}

void prepare_svg(ReportOptions& options) {
    obey_only(options, "a flame graph",
              {"--call-tree", "--bottom-up", "--threshold", "--debug-info", "--long-filenames",
               "--global-percent"});
    ask_for_exported_stacks(options);
    options.query.lines = options.show_lines;
    options.query.one_event = true;
    options.query.stack_detail.thread = options.command_lines;
}

void prepare_for_viewer(ReportOptions& options) {
    // Only callgrind's format has a place for a total beyond its own samples.
    obey_only(
        options, "a file for a viewer, which has controls of its own",
        {"--debug-info", "--long-filenames", options.format == Format::callgrind ? "--global-percent" : ""});
    ask_for_exported_stacks(options);
    options.query.lines = true;
    options.query.frame_addresses = options.format != Format::speedscope;
    options.query.stack_detail.process = options.command_lines;
}

void prepare_pprof(ReportOptions& options) {
    prepare_for_viewer(options);
    const Merging& merge = options.query.merge;
    options.query.stack_detail = {.process = !merge.processes || options.command_lines,
                                  .thread = !merge.threads,
                                  .cpu = !merge.cpus,
                                  .cgroup = true};
}

void prepare_csv(ReportOptions& options) {
    refuse_with("--format=csv", {{options.stats, "--stats"}},
                "The accounts are no table. Use --format=json.");
    complete(options);
    ignore_in("CSV without a filter, whose shares are all of the grand total",
              {{!options.query.has_filters() && std::exchange(options.query.global_percent, false),
                "--global-percent"}});
    ignore_in("the CSV of --callgraph", {{options.call_graph && options.accumulated, "--accumulated"}});
    ignore_in(
        "CSV without a row for each process; add --group-by=process",
        {{!options.tree && !options.query.group_by.process && std::exchange(options.command_lines, false),
          "--cmdline"}});
    mention_idle_options(options);
    mention_page_options(options);
}

}  // namespace op
