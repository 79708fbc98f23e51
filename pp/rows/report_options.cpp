#include "pp/rows/report_options.h"

#include "libop/base/text.h"
#include "pp/cli/format_rules.h"
#include "pp/cli/formats.h"
#include "pp/query/query_options.h"
#include "pp/select/session_search.h"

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

Option format_option(ReportOptions& options) {
    std::vector<std::string> names;
    for (const FormatInfo& format : all_formats()) {
        names.emplace_back(format.name);
    }
    return one_of({"format", 0, "FORMAT", join(names, ", ")}, names,
                  [&options](std::size_t choice) { set_format(options, all_formats()[choice].format); });
}

Command describe(ReportOptions& options) {
    Query& query = options.query;
    const auto deepen = [&query](Depth depth) {
        return [&query, depth](const std::string&) { query.depth = std::max(query.depth, depth); };
    };
    Command command{
        .synopsis = "[OPTION...] [PROFILE SPECIFICATION]",
        .summary =
            "Shows where the samples of a session fell. A specification is any of: PATH, GLOB, image:GLOBS,\n"
            "lib-image:GLOBS, image-exclude:GLOBS, session:NAMES, session-exclude:NAMES, event:NAMES,\n"
            "count:NUMBERS, unit-mask:NUMBERS, tgid:PIDS, tid:TIDS, comm:GLOBS, cgroup:GLOBS,\n"
            "subtree:PID-OR-NAME, cpu:CPUS, time:FROM..TO, archive:DIR.\n"
            "COMMON { OLD } { NEW } compares two profiles.",
        .examples = {"opreport", "opreport -l ./server", "opreport -l --group-by=thread --threshold=1",
                     "opreport -l time:03:12", "opreport --tree time:-10m..",
                     "opreport --tree --threshold=1 subtree:make", "opreport --call-tree --threshold=2",
                     "opreport --format=html -o profile.html", "opreport --format=svg -o flames.svg",
                     "opreport -l -d -g --format=json session:previous",
                     "opreport --diff previous current --fail-above=2",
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
        format_option(options),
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
        {"global-percent", '%', "", "shares of the grand total, in nested rows and under filters",
         set_flag(options.query.global_percent)},
        {"long-filenames", 'f', "", "show full paths, and never shorten a name",
         set_flag(options.long_names)},
        {"no-header", 'n', "", "leave out the header and the titles", set_flag(options.no_header)},
        {"cmdline", 0, "", "put command lines in an export or a file, and make that private",
         set_flag(options.command_lines)},
        {"no-source", 0, "", "put no source text in the HTML page", set_flag(options.no_source)},
        {"search-dirs", 0, "LIST", "where else to look for the page's source files",
         add_items(options.sources.folders)},
        {"base-dirs", 0, "LIST", "prefixes to strip from their recorded paths first",
         add_items(options.sources.bases)},
        trust_sources_option(query.image_search),
    };
    add_diff_options(command.options, options.diff);
    add_query_options(command.options, query);
    return command;
}

}  // namespace

std::optional<ReportOptions> parse_report_options(const Arguments& arguments) {
    ReportOptions options{.arguments = arguments};
    const std::optional<Arguments> words = parse_command_line(describe(options), arguments);
    if (!words) {
        return std::nullopt;
    }
    if (options.diff.any()) {
        prepare_diff(options, *words);
        return options;
    }
    if (std::optional<SpecificationPair> pair = parse_braces(*words)) {
        options.old_specification = std::move(pair->before);
        options.query.specification = std::move(pair->after);
    } else {
        options.query.specification = parse_specification(*words);
    }
    check_source_search(options.sources);
    if (options.old_specification) {
        prepare_differential_report(options);
    } else {
        format_info(options.format).prepare(options);
    }
    return options;
}

}  // namespace op
