#include "libop/base/text.h"
#include "libop/session/wait_accounts.h"
#include "pp/text/text_parts.h"
#include "pp/text/text_reports.h"
#include "pp/text/tree_lines.h"

#include <fmt/format.h>

#include <algorithm>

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

std::string label_of(const TreeLine& line, bool with_command_line, bool in_full) {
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
    const bool same_command = std::ranges::all_of(
        line.members, [&](const FamilyMember* member) { return member->command_line == first.command_line; });
    std::string label = count > 1 || has_folded
                            ? fmt::format("{} x {}{}", first.name, count, has_folded ? " (folded)" : "")
                            : fmt::format("{} ({})", first.name, first.task->tid);
    if (with_command_line && same_command && !first.command_line.empty()) {
        label += ": " + (in_full ? first.command_line : shortened(first.command_line));
    }
    return printable(label);
}

std::string columns(const auto& total, std::string_view total_share, const auto& own,
                    std::string_view own_share, std::string_view creation, std::string_view status,
                    std::string_view times, std::string_view name) {
    return fmt::format("{:>9} {:>7} {:>9} {:>7}  {:<9} {:<10}{}  {}", total, total_share, own, own_share,
                       creation, status, times, name);
}

/// The start and the end, and with --wall the time in each state. All are in seconds.
std::string time_columns(const std::array<std::string, 5>& cells, bool with_states) {
    std::string text;
    for (const std::string& cell : std::span(cells).first(with_states ? 5 : 2)) {
        text += fmt::format(" {:>8}", cell);
    }
    return text;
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
    const bool with_states = wait_accounts_of(profile.session.recordings).has_value();
    const auto write = [&](const Count& total, const Count& own, std::string_view creation,
                           std::string_view status, const std::array<std::string, 5>& times,
                           const std::string& name) {
        output.write_line(columns(total.samples, format_percent(percent(total, whole)), own.samples,
                                  format_percent(percent(own, whole)), creation, status,
                                  time_columns(times, with_states), name));
    };
    if (!options.no_header) {
        output.write_line(
            columns("total", "%", "self", "%", "made by", "status",
                    time_columns({"start", "end", "running", "runnable", "blocked"}, with_states), "name"));
    }
    Branches branches;
    for (const TreeLine& line : tree_lines(family, whole, options.threshold)) {
        const bool is_named = line.kind == TreeLine::Kind::members;
        write(line.total, line.own, is_named ? creation_label(line) : "", is_named ? common_status(line) : "",
              time_cells(line),
              branches.before(line.depth, line.is_last) +
                  label_of(line, with_command_lines, options.long_names));
    }
    if (const Count& unknown = family.front().own; unknown.samples != 0) {
        write(unknown, unknown, "", "", {}, "[unknown]");
    }
}

}  // namespace op
