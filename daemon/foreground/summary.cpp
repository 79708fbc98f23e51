#include "daemon/foreground/summary.h"

#include "libop/base/tool.h"
#include "libop/session/accounts.h"
#include "libop/session/elapsed.h"
#include "libop/session/wait_accounts.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {

std::string describe_pauses(const RecordingTotals& totals) {
    const Accounts accounts = accounts_of({&totals.recording, 1});
    return fmt::format("{:.1f} ms in {} pause{}", in_milliseconds(accounts.time_paused()), accounts.pauses(),
                       accounts.pauses() == 1 ? "" : "s");
}

void print_summary(const RecordingTotals& totals, const std::vector<Warning>& announced,
                   const std::string& session_dir, const std::string& wait_report, bool is_lossless) {
    std::fputs("Profiling done.\n", stderr);
    for (const Warning& warning : totals.warnings) {
        if (std::ranges::find(announced, warning) == announced.end()) {
            notice("warning: " + warning.message);
        }
    }
    // A failed write would explain the next three warnings, and the caller reports it.
    const bool could_write = totals.write_error.empty();
    if (could_write && totals.unstored_samples != 0) {
        notice(fmt::format("warning: {} samples were not stored: {}", totals.unstored_samples,
                           totals.unstored_cause));
    }
    for (const Warning& warning :
         could_write ? check_coverage(totals.recording, totals.warnings) : std::vector<Warning>{}) {
        notice("warning: " + warning.message);
    }
    const Accounts accounts = accounts_of({&totals.recording, 1});
    if (could_write && accounts.count(counter_group::lost_records) != 0) {
        notice(fmt::format(
            "warning: the recorder fell behind and lost records ({}); some tasks are missing or inferred",
            accounts.reasons(counter_group::lost_records)));
    }
    if (is_lossless && accounts.count(stored_name(Counter::lost_by_kernel)) != 0) {
        notice(
            "warning: the kernel dropped samples that the rings had room for, which no pause prevents; "
            "lower --frequency");
    }
    if (const std::optional<Warning> warning = check_wait_accounts({&totals.recording, 1});
        warning && could_write) {
        notice("warning: " + warning->message);
    }
    const Elapsed elapsed = elapsed_of({&totals.recording, 1});
    if (elapsed.mostly_waited()) {
        notice(elapsed.advice(wait_report));
    }

    const auto part = [&](std::string_view group, std::string_view word) {
        const std::uint64_t count = accounts.count(group);
        return fmt::format("{} {}{}", count, word, count != 0 ? " (" + accounts.reasons(group) + ")" : "");
    };
    std::string line = fmt::format(
        "{} samples taken, {}, {}, {}", accounts.taken(), part(counter_group::lost, "lost"),
        part(counter_group::throttled, "throttled"), part(counter_group::unattributed, "unattributed"));
    if (const std::optional<double> share = accounts.explained_percent()) {
        line += fmt::format("; they explain {:.1f}% of {:.1f} ms of {} time", *share,
                            in_milliseconds(accounts.charged), accounts.user_time_only ? "user" : "CPU");
    }
    if (const std::optional<double> share = accounts.whole_stacks_percent()) {
        line += fmt::format("; {:.1f}% of stacks are whole, {}", *share,
                            part(counter_group::truncated, "truncated"));
    }
    if (const std::optional<double> share = accounts.whole_wait_stacks_percent()) {
        line += fmt::format("; {:.1f}% of the waits' stacks are whole", *share);
    }
    if (is_lossless) {
        line += "; paused for " + describe_pauses(totals);
    }
    notice(fmt::format("{}; {}; stored in {}", line, elapsed.text(), session_dir));
}

}  // namespace op
