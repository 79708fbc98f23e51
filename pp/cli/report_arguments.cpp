#include "pp/cli/report_arguments.h"

#include "libop/base/text.h"
#include "pp/command/query_options.h"
#include "pp/command/session_search.h"
#include "pp/output/pager.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

void add_grouping(Grouping& grouping, const std::string& word) {
    grouping.thread |= word == "thread";
    grouping.process |= grouping.thread || word == "process";
    grouping.cpu |= word == "cpu";
    grouping.cgroup |= word == "cgroup";
    grouping.host |= word == "host";
}

void set_format(ReportArguments& typed, const std::string& format) {
    if (typed.format != "text" && typed.format != format) {
        throw Error("two formats were asked for", "Give only one of --xml and --format.");
    }
    typed.format = format;
}

/// Other endings, such as .xml, have long meant nothing, and scripts rely on that.
void take_format_from_name(ReportArguments& typed) {
    const std::string name = to_lower(typed.options.output_file);
    const bool is_page = name.ends_with(".html") || name.ends_with(".htm");
    if (!typed.has("--format") && !typed.has("--xml") && (is_page || name.ends_with(".svg"))) {
        typed.format = is_page ? "html" : "svg";
        typed.format_remark = fmt::format("\nThe name {} means --format={}, unless you give another.",
                                          typed.options.output_file, typed.format);
    }
}

/// An option without an `apply` function only adds its name to ReportArguments::given.
Command describe(ReportArguments& typed) {
    ReportOptions& options = typed.options;
    QueryOptions& query = options.query;
    const std::vector<std::string> formats{"text",  "json",       "xml",       "folded", "html", "svg",
                                           "pprof", "speedscope", "callgrind", "csv",    "trace"};
    const auto deepen = [&query](Depth depth) {
        return [&query, depth](const std::string&) { query.depth = std::max(query.depth, depth); };
    };
    Command command{
        .synopsis = "[OPTION...] [PROFILE SPECIFICATION]",
        .summary =
            "Shows where the samples of a session fell. A specification is any of: PATH, GLOB, image:GLOBS,\n"
            "lib-image:GLOBS, image-exclude:GLOBS, session:NAMES, session-exclude:NAMES, event:NAMES,\n"
            "count:NUMBERS, unit-mask:NUMBERS, tgid:PIDS, tid:TIDS, comm:GLOBS, cgroup:GLOBS,\n"
            "subtree:PID-OR-NAME, cpu:CPUS, time:FROM..TO, host:GLOBS, host-exclude:GLOBS, archive:DIR,\n"
            "fleet:URL, label:KEY=GLOB, label-exclude:KEY=GLOB.\n"
            "COMMON { OLD } { NEW } compares two profiles.",
        .examples = {
            "opreport", "opreport -l ./server", "opreport -l --group-by=thread --threshold=1",
            "opreport -l time:03:12", "opreport --tree time:-10m..",
            "opreport --tree --threshold=1 subtree:make", "opreport --call-tree --threshold=2",
            "opreport --waits", "opreport --format=svg -o wall.svg event:wall", "opreport -o profile.html",
            "opreport -o flames.svg", "opreport -l -d -g --format=json session:previous",
            "opreport --diff previous current --fail-above=2", "opreport -l { session:previous } { }"}};
    command.options = {
        {"symbols", 'l', "", "a row for each function", deepen(Depth::functions)},
        {"details", 'd', "", "and one for each sampled address", deepen(Depth::addresses)},
        {"debug-info", 'g', "", "show source files and lines", set_flag(options.show_lines)},
        {"inlines", 0, "", "give inlined functions rows of their own", set_flag(query.inlines)},
        {"show-address", 'w', "", "show each function's address", set_flag(options.show_addresses)},
        {"accumulated", 'a', "", "show running totals", set_flag(options.accumulated)},
        some_of({"group-by", 0, "LIST", "split rows by: process, thread, cpu, cgroup, host"},
                {"process", "thread", "cpu", "cgroup", "host"},
                [&query](std::size_t, const std::string& word) { add_grouping(query.group_by, word); }),
        {"callgraph", 'c', "", "each function's callers and callees"},
        {"inclusive", 0, "", "each function's own cost, and its total with all it called"},
        {"call-tree", 0, "", "the call stacks as a tree, from their roots"},
        {"bottom-up", 0, "", "that tree, from the sampled functions to their callers"},
        {"tree", 0, "", "the family tree of processes, with costs"},
        {"expand", 0, "", "with --tree: a line for each task, and none such as NAME x 9",
         set_flag(options.expand)},
        {"waits", 0, "", "what the tasks waited for, and who woke them; needs --wall"},
        {"critical-path", 0, "", "the chain of tasks that set the elapsed time; needs --wall"},
        {"latency", 0, "", "weigh CPU samples by how few tasks were running; needs --wall",
         set_flag(query.latency)},
        {"tui", 0, "", "explore it in the terminal, as optop does"},
        {"stats", 0, "", "account for every sample, and for the CPU time"},
        one_of({"format", 0, "FORMAT", join(formats, ", ")}, formats,
               [&typed, formats](std::size_t choice) { set_format(typed, formats[choice]); }),
        {"xml", 'X', "", "the same as --format=xml",
         [&typed](const std::string&) { set_format(typed, "xml"); }},
        {"output-file", 'o', "FILE", "write the report there; .html and .svg choose those formats",
         set_text(options.output_file)},
        {"threshold", 't', "PERCENT", "hide smaller rows",
         [&options](const std::string& text) {
             options.terminal_threshold = options.threshold = parse_threshold(text);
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
        no_pager_option(options.no_pager),
        {"cmdline", 0, "", "put command lines in an export or a file, and make that private",
         set_flag(options.command_lines)},
        {"no-source", 0, "", "put no source text in the HTML page"},
        {"search-dirs", 0, "LIST", "where else to look for the page's source files",
         add_items(typed.sources.folders)},
        {"base-dirs", 0, "LIST", "prefixes to strip from their recorded paths first",
         add_items(typed.sources.bases)},
        trust_sources_option(query.image_search),
        {"diff", 0, "", "with OLD NEW, two sessions: how each function's time changed"},
        {"fail-above", 0, "PERCENT", "exit with 3 if the cost grew by more of OLD's total",
         [&typed](const std::string& text) {
             typed.diff.fail_above = parse_percent("--fail-above", text, 10'000);
         }},
        {"drift", 0, "PERCENT", "how much --diff lets the machine's speed vary",
         [&typed](const std::string& text) { typed.diff.drift = parse_percent("--drift", text, 100) / 100; }},
    };
    add_query_options(command.options, query);
    return command;
}

/// Some options count as given only with certain values.
void note_values(ReportArguments& typed) {
    const auto set_given = [&](const std::string& name, bool is_given) {
        if (is_given) {
            typed.given.insert(name);
        } else {
            typed.given.erase(name);
        }
    };
    set_given("--format", typed.format != "text");
    set_given("--format=" + typed.format, true);
    set_given("--xml", typed.format == "xml");
    set_given("--group-by=cgroup", typed.options.query.group_by.cgroup);
    const Grouping& groups = typed.options.query.group_by;
    set_given("--group-by=host", groups.host);
    set_given("--group-by", groups.process || groups.cpu || groups.cgroup);  // More reports take hosts.
    set_given("--threshold", typed.options.threshold > 0);
    set_given("--search-dirs", !typed.sources.folders.empty());
}

}  // namespace

void ReportArguments::refuse(std::string_view report, OptionNames names, const std::string& cure) const {
    for (const std::string_view name : names) {
        if (has(name) && name != report) {
            throw Error(fmt::format("{} cannot be combined with {}", report, name), cure);
        }
    }
}

void ReportArguments::ignore(std::string_view report, OptionNames names) const {
    for (const std::string_view name : names) {
        ignore_in(report, {{has(name), name}});
    }
}

std::optional<ReportArguments> parse_report_arguments(const Arguments& arguments) {
    std::ranges::for_each(arguments, refuse_credentials);
    ReportArguments typed{.options{.arguments = arguments}};
    Command command = describe(typed);
    for (Option& option : command.options) {
        option.apply = [&typed, name = "--" + option.name, apply = option.apply](const std::string& value) {
            typed.given.insert(name);
            if (apply) {
                apply(value);
            }
        };
    }
    const std::optional<Arguments> operands = parse_command_line(command, arguments);
    if (!operands) {
        return std::nullopt;
    }
    typed.operands = *operands;
    take_format_from_name(typed);
    note_values(typed);
    return typed;
}

}  // namespace op
