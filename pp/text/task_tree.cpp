#include "libop/base/text.h"
#include "libop/session/hosts.h"
#include "libop/session/wait_accounts.h"
#include "pp/output/terminal.h"
#include "pp/text/text_parts.h"
#include "pp/text/text_reports.h"
#include "pp/text/tree_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace op {
namespace {

constexpr std::size_t short_command_line = 160;

std::string status_of(const ExitState& exit_state) {
    if (!exit_state.is_known) {
        return "unknown";
    }
    if (exit_state.detached) {
        return "detached";
    }
    if (exit_state.signal) {
        return fmt::format("signal {}", *exit_state.signal);
    }
    if (exit_state.exit_status) {
        return fmt::format("exit {}", *exit_state.exit_status);
    }
    return exit_state.exited ? "exited" : "running";
}

std::string common_status(const TreeLine& line) {
    std::string first = status_of(line.members.front()->exit_state);
    if (std::ranges::all_of(line.members, [&](const FamilyMember* member) {
            return status_of(member->exit_state) == first;
        })) {
        return first;
    }
    const auto failed = std::ranges::count_if(line.members, [](const FamilyMember* member) {
        return member->exit_state.signal || member->exit_state.exit_status.value_or(0) != 0;
    });
    return failed != 0 ? fmt::format("{} failed", failed) : "various";
}

std::string creation_label(const TreeLine& line) {
    const bool inferred =
        std::ranges::any_of(line.members, [](const FamilyMember* member) { return member->task->inferred; });
    return std::string(task_kind_name(line.members.front()->task->kind)) + (inferred ? "?" : "");
}

/// Drops directories, and then options, since a compiler's one file can be anywhere among fifty of those.
std::string shortened(const std::string& command_line) {
    if (command_line.size() <= short_command_line) {
        return command_line;
    }
    std::string brief;
    for (const bool keep_options : {true, false}) {
        brief.clear();
        for (const std::string_view word : split(command_line, ' ')) {
            const bool is_option = word.starts_with('-') || word.starts_with("'-");
            if (keep_options || !is_option) {
                brief += fmt::format("{} ", is_option || base_name(word).empty() ? word : base_name(word));
            } else if (!brief.ends_with("... ")) {
                brief += "... ";
            }
        }
        if (brief.size() <= short_command_line) {
            return std::string(trim(brief));
        }
    }
    return brief.substr(0, short_command_line) + "...";
}

std::string label_of(const TreeLine& line) {
    std::uint64_t count = 0;
    bool has_folded = false;
    for (const FamilyMember* member : line.members) {
        count += std::max(member->task->folded, 1U);
        has_folded |= member->task->folded != 0;
    }
    if (line.kind != TreeLine::Kind::members) {
        return fmt::format("... {} more{}", count,
                           line.kind == TreeLine::Kind::generations ? ", each below the last" : "");
    }
    const FamilyMember& first = *line.members.front();
    return printable(count > 1 || has_folded
                         ? fmt::format("{} x {}{}", first.name, count, has_folded ? " (folded)" : "")
                         : fmt::format("{} ({})", first.name, first.task->tid));
}

std::string hosts_label(const Session& session, const TreeLine& line) {
    std::set<std::string> hosts;
    for (const FamilyMember* member : line.members) {
        hosts.insert(session.recordings[member->task->recording].host);
    }
    return " on " + printable(brief_list(hosts));
}

/// Empty unless all its members have the same one.
std::string common_command(const TreeLine& line, bool in_full) {
    const std::string& first = line.members.front()->command_line;
    const bool is_common = line.kind == TreeLine::Kind::members &&
                           std::ranges::all_of(line.members, [&](const FamilyMember* member) {
                               return member->command_line == first;
                           });
    return is_common ? printable(in_full ? first : shortened(first)) : "";
}

struct TreeColumn {
    std::string_view title;
    std::size_t width = 0;  ///< In a pipe or a file.
    std::size_t gap = 1;    ///< Before it.
    bool is_text = false;
};

/// The times are in seconds. The last three are there only with --wall.
constexpr auto tree_columns = std::to_array<TreeColumn>({{"total", 9, 0},
                                                         {"%", 7},
                                                         {"self", 9},
                                                         {"%", 7},
                                                         {"made by", 9, 2, true},
                                                         {"status", 10, 1, true},
                                                         {"start", 8},
                                                         {"end", 8},
                                                         {"running", 8},
                                                         {"runnable", 8},
                                                         {"blocked", 8}});
constexpr std::size_t state_columns = 3;

struct TreeRow {
    std::array<std::string, tree_columns.size()> cells;
    std::string name;
    std::string command;
};

/// 0 for a column that is left out.
using TreeWidths = std::array<std::size_t, tree_columns.size()>;

/// On a terminal each column is as wide as its contents. With `may_drop`, some give way to the names.
void fit_columns(TreeWidths& widths, const std::vector<TreeRow>& rows, std::size_t screen_width,
                 bool may_drop) {
    constexpr std::size_t min_name_width = 18;
    constexpr std::size_t useful_name_width = 28;
    std::size_t used = 0;
    for (std::size_t i = 0; i < widths.size() && widths[i] != 0; ++i) {
        widths[i] = 1;
        for (const TreeRow& row : rows) {
            widths[i] = std::max(widths[i], row.cells[i].size());
        }
        used += tree_columns[i].gap + widths[i];
    }
    if (!may_drop || used + min_name_width <= screen_width) {
        return;
    }
    std::size_t wanted = min_name_width;
    for (const TreeRow& row : rows) {
        wanted = std::clamp(display_width(row.name) + 3, wanted, useful_name_width);
    }
    for (const std::size_t i : {3U, 6U, 7U, 4U, 5U}) {  // The share of self, start, end, made by and status.
        if (used + wanted > screen_width) {
            used -= tree_columns[i].gap + std::exchange(widths[i], 0);
        }
    }
}

std::string row_text(const TreeRow& row, const TreeWidths& widths) {
    std::string text;
    for (std::size_t i = 0; i < widths.size(); ++i) {
        if (widths[i] != 0) {
            text.append(tree_columns[i].gap, ' ');
            text += tree_columns[i].is_text ? fmt::format("{:<{}}", row.cells[i], widths[i])
                                            : fmt::format("{:>{}}", row.cells[i], widths[i]);
        }
    }
    return text + "  " + row.name;
}

void write_rows(const std::vector<TreeRow>& rows, bool with_states, const ReportOptions& options,
                Output& output) {
    TreeWidths widths{};
    for (std::size_t i = 0; i < widths.size() - (with_states ? 0 : state_columns); ++i) {
        widths[i] = tree_columns[i].width;
    }
    const std::optional<std::size_t> screen_width = output.screen_width();
    if (screen_width) {
        fit_columns(widths, rows, *screen_width, !options.long_names);
    }
    for (const TreeRow& row : rows) {
        const std::string text = row_text(row, widths);
        if (row.command.empty()) {
            output.write_line(text);
        } else if (!screen_width || display_width(text + row.command) + 2 <= *screen_width) {
            output.write_line(text + ": " + row.command);
        } else {  // On the next line, to the right, where it does not mix with the numbers.
            const std::size_t spare = *screen_width - std::min(*screen_width, display_width(row.command));
            output.write_line(text + ":");
            output.write_line(std::string(std::min(spare, text.size() - row.name.size() + 3), ' ') +
                              row.command);
        }
    }
}

/// On a terminal, tasks that were asked for by number are not collapsed either.
bool expands_tasks(const ReportOptions& options, const Output& output) {
    const Specification& given = options.query.specification;
    return options.expand ||
           (output.is_terminal() && !(options.query.group_by.thread ? given.tids : given.pids).empty());
}

std::array<std::string, 5> time_cells(const TreeLine& line) {
    Life life = line.members.front()->life;
    TaskTimes times;
    for (const FamilyMember* member : line.members) {
        life.extend(member->life);
        times += member->times;
    }
    const auto seconds = [](std::optional<Nanoseconds> time) {
        return time ? fmt::format("{:.3f}", static_cast<double>(*time) / second) : "-";
    };
    const auto in_state = [&](TaskState state) { return times.total() != 0 ? seconds(times[state]) : "-"; };
    return {seconds(life.start), seconds(life.end), in_state(TaskState::running),
            in_state(TaskState::runnable), in_state(TaskState::blocked)};
}

}  // namespace

void write_task_tree(const Profile& profile, const ReportOptions& options, Output& output) {
    const Family family = build_family(profile, options.query.group_by.thread);
    const bool with_command_lines = options.command_lines || !output.is_regular_file();
    if (!with_command_lines && has_command_lines(profile.session)) {
        notice("command lines can hold secrets, so a file gets them only with --cmdline");
    }
    const Count whole = profile.whole();
    std::vector<TreeRow> rows;
    const auto add = [&](const Count& total, const Count& own, const std::string& creation,
                         const std::string& status, const std::array<std::string, 5>& times,
                         const std::string& name) {
        rows.push_back({{std::to_string(total.samples), format_percent(percent(total, whole)),
                         std::to_string(own.samples), format_percent(percent(own, whole)), creation, status,
                         times[0], times[1], times[2], times[3], times[4]},
                        name});
    };
    if (!options.no_header) {
        rows.push_back({.name = "name"});
        std::ranges::transform(tree_columns, rows.back().cells.begin(), &TreeColumn::title);
    }
    Branches branches;
    bool has_collapsed = false;
    for (const TreeLine& line :
         tree_lines(family, whole, options.threshold, expands_tasks(options, output))) {
        const bool is_named = line.kind == TreeLine::Kind::members;
        has_collapsed |= line.kind != TreeLine::Kind::pruned && line.members.size() > 1;
        add(line.total, line.own, is_named ? creation_label(line) : "", is_named ? common_status(line) : "",
            time_cells(line),
            branches.before(line.depth, line.is_last) + label_of(line) +
                (options.query.group_by.host && line.depth == 0 ? hosts_label(profile.session, line) : ""));
        rows.back().command = with_command_lines ? common_command(line, options.long_names) : "";
    }
    if (const Count& unknown = family.front().own; unknown.samples != 0) {
        add(unknown, unknown, "", "", {}, "[unknown]");
    }
    write_rows(rows, wait_accounts_of(profile.session.recordings).has_value(), options, output);
    if (has_collapsed && output.is_terminal() && !options.no_header) {
        output.write_prose("Similar tasks share a line; --expand shows each.");
    }
}

}  // namespace op
