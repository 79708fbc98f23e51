#include "pp/report/report_options.h"

#include "pp/query/query_options.h"

#include <fmt/core.h>

#include <algorithm>

namespace op {
namespace {

void add_sort_keys(RowOrder& order, std::string_view list) {
    for (const std::size_t key :
         choice_list("--sort", list, {"sample", "image", "app-name", "symbol", "debug", "vma"})) {
        order.keys.push_back(static_cast<SortKey>(key));
    }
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
            "lib-image:GLOBS, image-exclude:GLOBS, session:NAMES, event:NAMES, tgid:PIDS, tid:TIDS,\n"
            "comm:GLOBS, cgroup:GLOBS, subtree:PID-OR-NAME, cpu:CPUS.",
        .examples = {"opreport", "opreport -l ./server", "opreport -l --group-by=thread --threshold=1",
                     "opreport --tree --threshold=1 subtree:make", "opreport --call-tree --threshold=2",
                     "opreport -l -d -g --format=json session:previous"}};
    command.options = {
        {"symbols", 'l', "", "a row for each function", deepen(Depth::functions)},
        {"details", 'd', "", "and one for each sampled address", deepen(Depth::addresses)},
        {"debug-info", 'g', "", "show source files and lines", set_flag(options.show_lines)},
        {"inlines", 0, "", "give inlined functions rows of their own", set_flag(query.inlines)},
        {"show-address", 'w', "", "show each function's address", set_flag(options.show_addresses)},
        {"accumulated", 'a', "", "show running totals", set_flag(options.accumulated)},
        {"group-by", 0, "LIST", "split rows by: process, thread, cpu, cgroup",
         [&query](const std::string& list) { query.group_by = parse_grouping(list); }},
        {"callgraph", 'c', "", "each function's callers and callees", set_flag(options.call_graph)},
        {"inclusive", 0, "", "each function's own cost, and its total with all it called",
         set_flag(options.inclusive)},
        {"call-tree", 0, "", "the call stacks as a tree, from their roots", set_flag(options.call_tree)},
        {"bottom-up", 0, "", "that tree, from the sampled functions to their callers",
         set_flag(options.bottom_up)},
        {"tree", 0, "", "the family tree of processes, with costs", set_flag(options.tree)},
        {"stats", 0, "", "account for every sample, and for the CPU time", set_flag(options.stats)},
        {"format", 0, "FORMAT", "text, json, or folded stacks for flame graphs",
         [&options](const std::string& word) {
             options.format =
                 static_cast<Format>(choice_argument("--format", word, {"text", "json", "folded"}));
         }},
        {"output-file", 'o', "FILE", "write the report there", set_text(options.output_file)},
        {"threshold", 't', "PERCENT", "hide smaller rows",
         [&options](const std::string& text) {
             options.threshold = parse_threshold(text);
             options.has_threshold = true;
         }},
        {"sort", 's', "LIST", "by: sample, image, app-name, symbol, debug, vma",
         [&options](const std::string& list) { add_sort_keys(options.order, list); }},
        {"reverse-sort", 'r', "", "reverse the order", set_flag(options.order.reversed)},
        {"global-percent", '%', "", "nested rows as shares of the grand total",
         set_flag(options.global_percent)},
        {"long-filenames", 'f', "", "show full paths", set_flag(options.long_names)},
        {"no-header", 'n', "", "leave out the header and the titles", set_flag(options.no_header)},
    };
    add_query_options(command.options, query);
    return command;
}

using GivenOption = std::pair<bool, std::string_view>;

void refuse_with(std::string_view report, const std::vector<GivenOption>& others, const std::string& cure) {
    for (const auto& [given, name] : others) {
        if (given && name != report) {
            throw Error(fmt::format("{} cannot be combined with {}", report, name), cure);
        }
    }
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

/// Makes the query ask for all that the options need.
void complete(ReportOptions& options) {
    Query& query = options.query;
    ask_for_stacks(options);
    options.show_addresses |= query.depth == Depth::addresses;
    if (options.show_lines || options.show_addresses || options.accumulated || query.inlines ||
        !query.included_symbols.empty() || !query.excluded_symbols.empty()) {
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
    if (options.format == Format::json && (options.threshold > 0 || options.accumulated)) {
        notice("--threshold and --accumulated affect only text: JSON has every row, and plain counts");
    }
}

}  // namespace

std::optional<ReportOptions> parse_report_options(const Arguments& arguments) {
    ReportOptions options;
    const std::optional<Arguments> words = parse_command_line(describe(options), arguments);
    if (!words) {
        return std::nullopt;
    }
    options.query.specification = parse_specification(*words);
    complete(options);
    return options;
}

}  // namespace op
