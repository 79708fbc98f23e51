#include "libop/session/event_coverage.h"

#include "libop/base/text.h"
#include "libop/session/accounts.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

constexpr std::uint64_t min_periods = 50;

double ratio(std::uint64_t part, std::uint64_t all) {
    return all == 0 ? 1 : std::min(1.0, static_cast<double>(part) / static_cast<double>(all));
}

std::string_view cause_of(const EventCoverage& coverage, const StoredRecording& recording) {
    const double least = std::min(
        {coverage.followed, coverage.scheduled, coverage.unthrottled, coverage.delivered, coverage.kept});
    if (least == coverage.followed) {
        return "A per-task event misses a task's start and end, and any kind of core that lacks it: record "
               "as root";
    }
    if (least == coverage.scheduled) {
        return "Events took turns on the CPU's counters, so its totals are estimates: record fewer at once, "
               "and "
               "stop other profilers";
    }
    if (least == coverage.unthrottled) {
        return "The kernel throttled it, so its totals are too low: record with a larger count or a lower "
               "--frequency";
    }
    if (least == coverage.kept) {
        return "Samples were lost: record with a lower --frequency, and with room on the disk";
    }
    return recording.per_task
               ? "With per-task events, a task must count a whole period on a CPU for a sample "
                 "there: record as root, or raise --frequency"
               : "Its interrupts were held back, as by a hypervisor: record with a lower "
                 "--frequency";
}

}  // namespace

std::optional<EventCoverage> event_coverage(const StoredRecording& recording, std::size_t event) {
    const EventInfo& info = recording.events[event];
    const EventTotal& total = recording.event_totals[event];
    if (info.unit == "ns" || total.enabled == 0) {
        return std::nullopt;
    }
    const Accounts accounts = accounts_of_counters(recording);
    const std::uint64_t lost = accounts.count(counter_group::lost);
    const Nanoseconds charged =
        recording.charged ? recording.charged->user + recording.charged->system : total.enabled;
    // A CPU where it never had a turn has no samples to say so.
    EventCoverage coverage{.scheduled =
                               std::min(total.share_of_turns(), ratio(total.running, total.enabled))};
    if (recording.per_task && recording.charged) {
        constexpr Nanoseconds two_ticks = 20 * millisecond;
        coverage.followed = ratio(total.enabled + two_ticks, charged);
    }
    coverage.unthrottled = 1 - std::min(1.0, ratio(total.throttled, std::max<Nanoseconds>(charged, 1)) /
                                                 std::max(coverage.scheduled, 1e-9));

    const EventSum& sampled = recording.sampled[event];
    const std::uint64_t period = info.count != 0 ? info.count
                                                 : std::max<std::uint64_t>(sampled.weight, 1) /
                                                       std::max<std::uint64_t>(sampled.samples, 1);
    // A CPU's counter is left part of the way through a period.
    const std::uint64_t unfinished = period * (recording.per_task ? 1 : std::max(recording.cpu_count, 1U));
    coverage.is_sure = total.count - std::min(total.count, unfinished) >= min_periods * period;
    coverage.kept = 1 - ratio(lost + accounts.count(counter_group::missing),
                              std::max<std::uint64_t>(accounts.taken_on_cpu(), 1));
    // What found its ring full never reached the recorder.
    const std::uint64_t unseen =
        recording.driver == "perf" ? accounts.count("lost.ring-full") + accounts.count("lost.in-kernel") : 0;
    const double seen = 1 - ratio(unseen, std::max<std::uint64_t>(accounts.taken_on_cpu(), 1));
    coverage.delivered = std::min(
        1.0, ratio(total.overflowed, total.count - std::min(total.count, unfinished)) / std::max(seen, 1e-9));
    return coverage;
}

std::optional<double> coverage_percent(const Session& session, std::uint32_t event) {
    double covered = 0;
    double all = 0;
    for (const StoredRecording& recording : session.recordings) {
        const auto index = static_cast<std::size_t>(std::ranges::find(recording.event_indexes, event) -
                                                    recording.event_indexes.begin());
        if (index == recording.event_indexes.size()) {
            continue;
        }
        const Accounts accounts = accounts_of({&recording, 1});
        const std::optional<EventCoverage> counted = event_coverage(recording, index);
        const auto by_time =
            index == timing_event(recording.events) ? accounts.explained_percent() : std::nullopt;
        if (const std::optional<double> percent = counted ? 100 * counted->share() : by_time) {
            const CpuTime charged = recording.charged.value_or(CpuTime{});
            const auto weight = static_cast<double>(1 + charged.user + charged.system);
            covered += weight * *percent;
            all += weight;
        }
    }
    return all != 0 ? std::optional(covered / all) : std::nullopt;
}

std::vector<Warning> check_event_coverage(const StoredRecording& recording) {
    constexpr double min_share = 0.9;
    std::vector<Warning> warnings;
    for (std::size_t event = 0; event < recording.events.size(); ++event) {
        std::optional<EventCoverage> coverage = event_coverage(recording, event);
        if (coverage && coverage->share() < min_share &&
            (coverage->share() < min_share * coverage->delivered || coverage->is_sure)) {
            warnings.push_back(
                {"low-coverage",
                 fmt::format("the samples cover only {:.1f}% of {}. {}", 100 * coverage->share(),
                             printable(recording.events[event].name), cause_of(*coverage, recording))});
        }
    }
    return warnings;
}

}  // namespace op
