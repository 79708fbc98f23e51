#include "libop/base/text.h"
#include "libop/session/accounts.h"
#include "libop/session/elapsed.h"
#include "libop/session/event_coverage.h"
#include "libop/session/wait_accounts.h"
#include "libop/session/wall_span.h"
#include "pp/text/text_reports.h"

#include <fmt/format.h>

namespace op {
namespace {

std::string milliseconds_text(Nanoseconds time) {
    return fmt::format("{:.1f}", in_milliseconds(time));
}

std::string stats_line(std::string_view label, const auto& value, const std::string& remark = {}) {
    return fmt::format("{:<28}{:>12}{}{}", label, value, remark.empty() ? "" : "  ", remark);
}

void add_wait_lines(const WaitAccounts& waits, std::vector<std::string>& lines) {
    for (const TaskState state : task_states) {
        const auto compare = [&](std::string_view label, const std::optional<TaskTimes>& other) {
            if (other) {
                lines.push_back(stats_line(
                    label, milliseconds_text((*other)[state]),
                    fmt::format("{:.1f}%", percent({0, (*other)[state]}, {0, waits.measured[state]}))));
            }
        };
        lines.push_back(stats_line(fmt::format("Time {} (ms)", name_of(state)),
                                   milliseconds_text(waits.measured[state])));
        compare("  by the scheduler's count", state != TaskState::blocked ? waits.kernels : std::nullopt);
        compare("  explained by the samples", state != TaskState::running ? waits.sampled : std::nullopt);
    }
}

}  // namespace

std::vector<std::string> stats_lines(const Session& session) {
    std::vector<std::string> lines;
    const Accounts accounts = accounts_of(session.recordings);
    const auto line = [&](std::string_view label, const auto& value, const std::string& remark = {}) {
        lines.push_back(stats_line(label, value, remark));
    };
    const auto group = [&](std::string_view label, std::string_view name) {
        line(label, accounts.count(name), accounts.reasons(name));
    };
    const std::uint64_t unattributed = accounts.count(counter_group::unattributed);
    line("Samples taken", accounts.taken());
    line("  attributed", accounts.stored - std::min(accounts.stored, unattributed));
    group("  unattributed", counter_group::unattributed);
    if (accounts.filtered() != 0) {
        line("  left out by --image", accounts.filtered());
    }
    group("  lost", counter_group::lost);
    if (const std::uint64_t missing = accounts.count(counter_group::missing); missing != 0) {
        line("  missing from damaged files", missing);
    }
    if (session.pruned.samples != 0) {
        line("Samples pruned", session.pruned.samples, "before " + wall_time_text(session.pruned.until));
    }
    group("Samples throttled", counter_group::throttled);
    group("Other records lost", counter_group::lost_records);
    if (accounts.time_paused() != 0) {
        line("Time paused (ms)", milliseconds_text(accounts.time_paused()),
             fmt::format("pauses: {}", accounts.pauses()));
    }
    if (const std::optional<double> share = accounts.whole_stacks_percent()) {
        line("Stacks whole", accounts.whole_stacks(), fmt::format("{:.1f}%", *share));
        line("  partly without tables", accounts.count("stacks.without-tables"));
        group("Stacks truncated", counter_group::truncated);
        line("Stacks shortened", accounts.count("stacks.shortened"));
    }
    if (const std::optional<double> share = accounts.whole_wait_stacks_percent()) {
        line("Stacks of waits whole", accounts.count("wait-stacks.whole"), fmt::format("{:.1f}%", *share));
    }

    if (const std::optional<double> share = accounts.explained_percent()) {
        line(accounts.user_time_only ? "User time charged (ms)" : "CPU time charged (ms)",
             milliseconds_text(accounts.charged));
        line("  explained by the samples", milliseconds_text(accounts.explained),
             fmt::format("{:.1f}%", *share));
    } else if (std::ranges::count(session.recordings, perf_data_driver, &Recording::driver) != 0) {
        lines.emplace_back("Perf recorded no CPU time, so the share that the samples explain is unknown.");
    } else {
        lines.emplace_back("No CPU time was charged, or no event measures time.");
    }
    for (std::uint32_t index = 0; index < session.events.size(); ++index) {
        const EventInfo& event = session.events[index];
        if (const auto share = event.unit != "ns" ? coverage_percent(session, index) : std::nullopt) {
            line("Event covered", fmt::format("{:.1f}%", *share),
                 printable(event.name) + (event.precision != 0 ? ", precise" : ""));
        }
    }
    if (const std::optional<WaitAccounts> waits = wait_accounts_of(session.recordings)) {
        add_wait_lines(*waits, lines);
    }
    if (const Elapsed elapsed = elapsed_of(session.recordings); elapsed.time != 0) {
        line("Time elapsed (ms)", milliseconds_text(elapsed.time));
        if (const std::optional<double> busy = elapsed.cpus_busy()) {
            line("CPUs busy", fmt::format("{:.2f}", *busy), elapsed.advice());
        }
    }
    return lines;
}

void write_stats(const Profile& profile, const ReportOptions& options, Output& output) {
    if (options.view() == View::tasks) {
        write_task_tree(profile, options, output);
    }
    if (!options.query.group_by.host) {
        output.write_line(join(stats_lines(profile.session), "\n"));
        return;
    }
    std::map<std::string, Session> by_host;
    for (const StoredRecording& recording : profile.session.recordings) {
        Session& part = by_host[recording.host];
        part.events = profile.session.events;
        part.recordings.push_back(recording);
        part.pruned = {accounts_of(part.recordings).count(pruned_samples), 0, profile.session.pruned.until};
    }
    for (const auto& [host, part] : by_host) {
        output.write_line(fmt::format("\nHost {}\n{}", printable(host), join(stats_lines(part), "\n")));
    }
}

}  // namespace op
