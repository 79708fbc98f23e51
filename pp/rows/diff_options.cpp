#include "pp/rows/diff_options.h"

#include "pp/query/query_options.h"
#include "pp/rows/report_options.h"
#include "pp/select/session_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace op {
namespace {

Error bad_sides(const std::string& cause) {
    return Error(cause,
                 "Write --diff OLD NEW, where each is a session's name, its folder, a session directory "
                 "or time:FROM..TO: "
                 "opreport --diff previous current");
}

/// The two words after --diff; or, if options come between, the first two operands.
std::array<std::string, 2> take_sides(const Arguments& arguments, Arguments& operands) {
    if (operands.size() < 2) {
        throw bad_sides("--diff needs two sessions");
    }
    auto first = operands.begin();
    if (const auto flag = std::ranges::find(arguments, "--diff"); arguments.end() - flag > 2) {
        const auto found = std::search(operands.begin(), operands.end(), flag + 1, flag + 3);
        first = found != operands.end() ? found : first;
    }
    std::array sides{first[0], first[1]};
    operands.erase(first, first + 2);
    return sides;
}

Specification specification_of(const std::string& side, Arguments words, const std::string& session_dir) {
    if (side.starts_with("session:") || side.starts_with("archive:") || side.starts_with("time:")) {
        words.push_back(side);
        return parse_specification(words);
    }
    Specification specification = parse_specification(words);
    if (!side.empty()) {
        specification.sessions = sessions_meant_by(side, session_dir, specification.archive);
    }
    if (specification.sessions.empty()) {
        throw bad_sides(fmt::format("'{}' names no session", side));
    }
    return specification;
}

void check_other_options(const ReportOptions& options) {
    const Query& query = options.query;
    refuse_with("--diff",
                {{query.depth == Depth::addresses, "--details"},
                 {options.call_graph, "--callgraph"},
                 {options.inclusive, "--inclusive"},
                 {options.call_tree, "--call-tree"},
                 {options.bottom_up, "--bottom-up"},
                 {options.tree, "--tree"},
                 {options.stats, "--stats"},
                 {query.group_by.any(), "--group-by"}},
                "It compares functions, and their inclusive time too if both sides have stacks. Leave that "
                "option out.");
    const bool is_text = options.format == Format::text;
    const bool is_json = options.format == Format::json;
    refuse_with("--diff", {{!is_text && !is_json && options.format != Format::svg, "that format"}},
                "Choose --format=text, json or svg.");
    ignore_in("--diff", {{options.show_lines, "--debug-info"},
                         {options.show_addresses, "--show-address"},
                         {options.accumulated, "--accumulated"},
                         {options.query.global_percent, "--global-percent"},
                         {!options.order.keys.empty(), "--sort"},
                         {options.order.reversed, "--reverse-sort"},
                         {options.command_lines, "--cmdline"},
                         {options.no_source, "--no-source"},
                         {!options.sources.folders.empty(), "--search-dirs"}});
    ignore_in("this format of --diff", {{is_json && options.threshold > 0, "--threshold"},
                                        {!is_text && options.no_header, "--no-header"}});
}

}  // namespace

void add_diff_options(std::vector<Option>& options, DiffOptions& diff) {
    options.push_back({"diff", 0, "", "with OLD NEW, two sessions: how each function's time changed",
                       set_flag(diff.wanted)});
    options.push_back({"fail-above", 0, "PERCENT", "exit with 3 if the cost grew by more of OLD's total",
                       [&diff](const std::string& text) {
                           constexpr double most = 10'000;
                           diff.fail_above = parse_percent("--fail-above", text, most);
                       }});
    options.push_back(
        {"drift", 0, "PERCENT", "how much --diff lets the machine's speed vary",
         [&diff](const std::string& text) { diff.drift = parse_percent("--drift", text, 100) / 100; }});
}

void prepare_diff(ReportOptions& options, Arguments operands) {
    DiffOptions& diff = options.diff;
    Query& query = options.query;
    if (!diff.wanted) {
        throw bad_sides(fmt::format("{} needs --diff", diff.fail_above ? "--fail-above" : "--drift"));
    }
    if (parse_braces(operands)) {
        throw bad_sides("--diff takes no braces");
    }
    check_other_options(options);
    std::tie(diff.old_name, diff.new_name) = std::tuple_cat(take_sides(options.arguments, operands));
    const bool compares_spans = diff.old_name.starts_with("time:") && diff.new_name.starts_with("time:");
    const Specification common = parse_specification(operands);
    if (!common.times.empty() && (diff.old_name.starts_with("time:") || diff.new_name.starts_with("time:"))) {
        throw bad_sides("time: is given both as a side and for both sides");
    }
    if (!common.sessions.empty() && !compares_spans) {
        throw bad_sides("session: would choose the same session for both sides");
    }
    options.old_specification = specification_of(diff.old_name, operands, query.session_dir);
    query.specification = specification_of(diff.new_name, operands, query.session_dir);
    query.depth = Depth::functions;
    const bool draws_stacks = options.format == Format::svg;
    query.stacks = draws_stacks || query.inlines ? Stacks::with_inlined_frames : Stacks::real_frames;
    query.stacks_if_recorded = !draws_stacks;
    query.group_by.repeat = true;
    query.merge.cpus = true;
    // The sides must be filed alike, however they were recorded.
    query.separation = query.separation.value_or(Separation{.library = true, .kernel = true});
}

}  // namespace op
