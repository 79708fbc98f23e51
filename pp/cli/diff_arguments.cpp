// The part of opreport's command line that belongs to --diff.
#include "pp/cli/report_choice.h"
#include "pp/command/session_search.h"
#include "pp/select/host_selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace op {
namespace {

Error bad_sides(const std::string& cause) {
    return Error(cause,
                 "Write --diff OLD NEW, where each is a session's name, its folder, a session directory, "
                 "time:FROM..TO, host:GLOB or label:KEY=GLOB: "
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

bool is_part_of_session(const std::string& side) {
    return side.starts_with("time:") || chooses_hosts(side);
}

Specification specification_of(const std::string& side, Arguments words, const std::string& session_dir) {
    if (side.starts_with("session:") || side.starts_with("archive:") || side.starts_with("fleet:") ||
        is_part_of_session(side)) {
        words.push_back(side);
        return parse_specification(words);
    }
    Specification specification = parse_specification(words);
    if (!specification.fleet.empty()) {
        throw Error(fmt::format("'{}' is no part of a fleet", side),
                    "With fleet:, each side is time:FROM..TO, host:GLOB, label:KEY=GLOB, host-exclude:GLOB "
                    "or label-exclude:KEY=GLOB.");
    }
    if (!side.empty()) {
        specification.sessions = sessions_meant_by(side, session_dir, specification.archive);
    }
    if (specification.sessions.empty()) {
        throw bad_sides(fmt::format("'{}' names no session", side));
    }
    return specification;
}

DiffOptions::Format check_other_options(const ReportArguments& typed) {
    using enum DiffOptions::Format;
    typed.refuse("--diff",
                 {"--details", "--callgraph", "--inclusive", "--call-tree", "--bottom-up", "--tree",
                  "--stats", "--waits", "--critical-path", "--group-by"},
                 "It compares functions, and their inclusive time too if both sides have stacks. Leave that "
                 "option out.");
    if (typed.format != "text" && typed.format != "json" && typed.format != "svg") {
        throw Error("--diff cannot be combined with that format",
                    "Choose --format=text, json or svg." + typed.format_remark);
    }
    if (typed.format == "svg") {
        typed.refuse("the flame graph of --diff", {"--group-by=host"}, "Choose one host with host:NAME.");
    }
    typed.ignore("--diff", {"--debug-info", "--show-address", "--accumulated", "--global-percent", "--sort",
                            "--reverse-sort", "--cmdline", "--no-source", "--search-dirs"});
    if (typed.format == "text") {
        return text;
    }
    typed.ignore("this format of --diff", {typed.format == "json" ? "--threshold" : "", "--no-header"});
    return typed.format == "json" ? json : svg;
}

}  // namespace

DiffOptions choose_diff(ReportArguments& typed) {
    DiffOptions diff = typed.diff;
    QueryOptions& query = typed.options.query;
    Arguments& operands = typed.operands;
    if (!typed.has("--diff")) {
        throw bad_sides(fmt::format("{} needs --diff", diff.fail_above ? "--fail-above" : "--drift"));
    }
    if (parse_braces(operands)) {
        throw bad_sides("--diff takes no braces");
    }
    diff.format = check_other_options(typed);
    std::tie(diff.old_name, diff.new_name) = std::tuple_cat(take_sides(typed.options.arguments, operands));
    const bool compares_parts = is_part_of_session(diff.old_name) && is_part_of_session(diff.new_name);
    const Specification common = parse_specification(operands);
    if (!common.times.empty() && (diff.old_name.starts_with("time:") || diff.new_name.starts_with("time:"))) {
        throw bad_sides("time: is given both as a side and for both sides");
    }
    if (!common.hosts.empty() && (diff.old_name.starts_with("host:") || diff.new_name.starts_with("host:"))) {
        throw bad_sides("host: is given both as a side and for both sides");
    }
    for (const std::string& side : {diff.old_name, diff.new_name}) {
        for (const std::string& label :
             chooses_hosts(side) ? parse_specification({side}).labels : Arguments{}) {
            if (const std::string key = key_of_label(label);
                std::ranges::count(common.labels, key, key_of_label) != 0) {
                throw bad_sides(fmt::format("label:{}= is given both as a side and for both sides", key));
            }
        }
    }
    if (!common.sessions.empty() && !compares_parts) {
        throw bad_sides("session: would choose the same session for both sides");
    }
    diff.old_specification = specification_of(diff.old_name, operands, query.session_dir);
    query.specification = specification_of(diff.new_name, operands, query.session_dir);
    query.depth = Depth::functions;
    const bool draws_stacks = diff.format == DiffOptions::Format::svg;
    query.stacks = StackQuery{.inlined_frames = draws_stacks || query.inlines, .if_recorded = !draws_stacks};
    query.group_by.repeat = true;
    query.merge.cpus = true;
    // The sides must be filed alike, however they were recorded.
    query.separation = query.separation.value_or(Separation{.library = true, .kernel = true});
    return diff;
}

}  // namespace op
