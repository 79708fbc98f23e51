#include "pp/report/report_options.h"

#include "pp/query/query_options.h"

#include <fmt/core.h>

#include <algorithm>

namespace op {
namespace {

void add_grouping(Grouping& grouping, const std::string& word) {
    grouping.thread |= word == "thread";
    grouping.process |= grouping.thread || word == "process";
    grouping.cpu |= word == "cpu";
    grouping.cgroup |= word == "cgroup";
}

void set_format(ReportOptions& options, Format format) {
    if (options.format != Format::text && options.format != format) {
        throw Error("two formats were asked for", "Give only one of --xml and --format.");
    }
    options.format = format;
}

Command describe(ReportOptions& options) {
    Query& query = options.query;
    const auto deepen = [&query](Depth depth) {
        return [&query, depth](const std::string&) { query.depth = std::max(query.depth, depth); };
    };
    Command command{
        .synopsis = "[OPTIONS] [PROFILE SPECIFICATION]",
        .summary =
            "Shows where the samples of a session fell. A specification is any of: PATH, GLOB, image:GLOBS,\n"
            "lib-image:GLOBS, image-exclude:GLOBS, session:NAMES, session-exclude:NAMES, event:NAMES,\n"
            "count:NUMBERS, unit-mask:NUMBERS, tgid:PIDS, tid:TIDS, comm:GLOBS, cgroup:GLOBS,\n"
            "subtree:PID-OR-NAME, cpu:CPUS, archive:DIR. COMMON { OLD } { NEW } compares two profiles.",
        .examples = {"opreport", "opreport -l ./server", "opreport -l --group-by=thread --threshold=1",
                     "opreport --tree --threshold=1 subtree:make", "opreport --call-tree --threshold=2",
                     "opreport --format=html -o profile.html",
                     "opreport -l -d -g --format=json session:previous",
                     "opreport -l { session:previous } { }"}};
    command.options = {
        {"symbols", 'l', "", "a row for each function", deepen(Depth::functions)},
        {"details", 'd', "", "and one for each sampled address", deepen(Depth::addresses)},
        {"debug-info", 'g', "", "show source files and lines", set_flag(options.show_lines)},
        {"inlines", 0, "", "give inlined functions rows of their own", set_flag(query.inlines)},
        {"show-address", 'w', "", "show each function's address", set_flag(options.show_addresses)},
        {"accumulated", 'a', "", "show running totals", set_flag(options.accumulated)},
        some_of({"group-by", 0, "LIST", "split rows by: process, thread, cpu, cgroup"},
                {"process", "thread", "cpu", "cgroup"},
                [&query](std::size_t, const std::string& word) { add_grouping(query.group_by, word); }),
        {"callgraph", 'c', "", "each function's callers and callees", set_flag(options.call_graph)},
        {"inclusive", 0, "", "each function's own cost, and its total with all it called",
         set_flag(options.inclusive)},
        {"call-tree", 0, "", "the call stacks as a tree, from their roots", set_flag(options.call_tree)},
        {"bottom-up", 0, "", "that tree, from the sampled functions to their callers",
         set_flag(options.bottom_up)},
        {"tree", 0, "", "the family tree of processes, with costs", set_flag(options.tree)},
        {"stats", 0, "", "account for every sample, and for the CPU time", set_flag(options.stats)},
        one_of({"format", 0, "FORMAT", "text, json, xml, folded, or html for a page to explore"},
               {"text", "json", "folded", "xml", "html"},
               [&options](std::size_t choice) { set_format(options, static_cast<Format>(choice)); }),
        {"xml", 'X', "", "the same as --format=xml",
         [&options](const std::string&) { set_format(options, Format::xml); }},
        {"output-file", 'o', "FILE", "write the report there", set_text(options.output_file)},
        {"threshold", 't', "PERCENT", "hide smaller rows",
         [&options](const std::string& text) {
             options.threshold = parse_threshold(text);
             options.has_threshold = true;
         }},
        some_of({"sort", 's', "LIST", "by: sample, image, app-name, symbol, debug, vma"},
                {"sample", "image", "app-name", "symbol", "debug", "vma"},
                [&options](std::size_t key, const std::string&) {
                    options.order.keys.push_back(static_cast<SortKey>(key));
                }),
        {"reverse-sort", 'r', "", "reverse the order", set_flag(options.order.reversed)},
        {"global-percent", '%', "", "nested rows as shares of the grand total",
         set_flag(options.global_percent)},
        {"long-filenames", 'f', "", "show full paths, and never shorten a name",
         set_flag(options.long_names)},
        {"no-header", 'n', "", "leave out the header and the titles", set_flag(options.no_header)},
        {"cmdline", 0, "", "put command lines in an export", set_flag(options.command_lines)},
        {"no-source", 0, "", "put no source text in the HTML page", set_flag(options.no_source)},
        {"search-dirs", 0, "LIST", "where else to look for the page's source files",
         add_items(options.sources.folders)},
        {"base-dirs", 0, "LIST", "prefixes to strip from their recorded paths first",
         add_items(options.sources.bases)},
    };
    add_query_options(command.options, query);
    return command;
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
    if (folded || (options.call_tree && options.format == Format::text)) {  // They have room for one class.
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
    const GivenOption global{options.global_percent, "--global-percent"};
    const GivenOption no_header{options.no_header, "--no-header"};
    const GivenOption threshold{options.threshold > 0, "--threshold"};
    if (options.format == Format::xml) {
        ignore_in("XML", {sort, reverse, accumulated, global, no_header});
    } else if (options.format == Format::json) {
        ignore_in("JSON, which has every row and plain counts", {threshold, accumulated, global, no_header});
    } else if (options.format == Format::folded) {
        ignore_in("folded stacks", {global});
    } else if (options.tree || options.stats) {
        const bool filters = !query.included_symbols.empty() || !query.excluded_symbols.empty();
        ignore_in(options.tree ? "--tree" : "--stats",
                  {sort,
                   reverse,
                   global,
                   {query.depth != Depth::images &&
                        (!filters || options.accumulated || options.show_addresses || options.show_lines),
                    "an option for tables of functions, such as --symbols,"},
                   {threshold.first && !options.tree, threshold.second},
                   {query.group_by.any() && !options.tree, "--group-by"}});
    } else if (query.depth == Depth::images) {
        ignore_in("the summary of images; add --symbols",
                  {{sorts_by_function(options.order), "--sort by symbol, debug or vma"}});
    } else if (query.depth == Depth::functions && !options.call_graph) {
        ignore_in("this report, whose shares are of the grand total already", {global});
    }
}

/// The page has every view, and its reader chooses among them.
void complete_for_page(ReportOptions& options) {
    Query& query = options.query;
    std::vector<GivenOption> idle = other_reports(options);
    idle.insert(idle.end(), {{options.call_graph, "--callgraph"},
                             {query.depth == Depth::addresses, "--details"},
                             {options.show_addresses, "--show-address"},
                             {options.accumulated, "--accumulated"},
                             {options.threshold > 0, "--threshold"},
                             {!options.order.keys.empty(), "--sort"},
                             {options.order.reversed, "--reverse-sort"},
                             {options.global_percent, "--global-percent"},
                             {options.no_header, "--no-header"}});
    ignore_in("the HTML page, which has controls of its own", idle);
    query.stacks = Stacks::with_inlined_frames;
    query.depth = Depth::functions;
    query.lines = query.count_tasks = query.stacks_by_task_and_time = true;
    query.classes = false;
}

/// Makes the query ask for all that the options need.
void complete(ReportOptions& options) {
    Query& query = options.query;
    if (options.old_specification) {
        check_differential_options(options);
    } else if (options.format == Format::xml) {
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
    const bool draws_tasks = options.tree && options.format == Format::text;
    query.one_event |= draws_tasks;
    query.classes = options.format != Format::json && !options.tree && !options.stats;
    if (draws_tasks &&
        (query.group_by.cpu || query.group_by.cgroup || options.show_lines || options.show_addresses)) {
        throw Error("--tree has a line for each task, and cannot split it further",
                    "Choose with cpu:N or cgroup:GLOB, or see one branch's functions with 'opreport -l "
                    "subtree:PID'.");
    }
}

}  // namespace

std::optional<ReportOptions> parse_report_options(const Arguments& arguments) {
    ReportOptions options{.arguments = arguments};
    const std::optional<Arguments> words = parse_command_line(describe(options), arguments);
    if (!words) {
        return std::nullopt;
    }
    if (std::optional<SpecificationPair> pair = parse_braces(*words)) {
        options.old_specification = std::move(pair->before);
        options.query.specification = std::move(pair->after);
    } else {
        options.query.specification = parse_specification(*words);
    }
    if (!options.sources.bases.empty() && options.sources.folders.empty()) {
        throw Error("--base-dirs needs --search-dirs", "Say where the source is now: --search-dirs=DIR.");
    }
    if (options.format == Format::html && !options.old_specification) {
        complete_for_page(options);
        return options;
    }
    complete(options);
    mention_idle_options(options);
    ignore_in("any format but html",
              {{options.no_source, "--no-source"}, {!options.sources.folders.empty(), "--search-dirs"}});
    return options;
}

}  // namespace op
