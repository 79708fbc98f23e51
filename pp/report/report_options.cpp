#include "pp/report/report_options.h"

#include "pp/query/query_options.h"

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
                     "opreport --tree --threshold=1 subtree:make",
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
        {"tree", 0, "", "the family tree of processes, with costs", set_flag(options.tree)},
        {"stats", 0, "", "account for every sample, and for the CPU time", set_flag(options.stats)},
        {"format", 0, "FORMAT", "text or json",
         [&options](const std::string& word) {
             options.format = static_cast<Format>(choice_argument("--format", word, {"text", "json"}));
         }},
        {"output-file", 'o', "FILE", "write the report there", set_text(options.output_file)},
        {"threshold", 't', "PERCENT", "hide smaller rows",
         [&options](const std::string& text) { options.threshold = parse_threshold(text); }},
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

/// Makes the query ask for all that the options need.
void complete(ReportOptions& options) {
    Query& query = options.query;
    options.show_addresses |= query.depth == Depth::addresses;
    if (options.show_lines || options.show_addresses || options.accumulated || query.inlines ||
        !query.included_symbols.empty() || !query.excluded_symbols.empty()) {
        query.depth = std::max(query.depth, Depth::functions);
    }
    query.lines = options.show_lines || std::ranges::count(options.order.keys, SortKey::line) > 0;
    query.count_tasks = options.tree;
    query.one_event = options.tree && options.format == Format::text;
    query.classes = options.format == Format::text && !options.tree && !options.stats;
    if (query.one_event &&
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
