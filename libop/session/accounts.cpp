#include "libop/session/accounts.h"

#include "libop/base/text.h"
#include "libop/session/event_coverage.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace op {
namespace {

constexpr double min_coverage = 0.9;
constexpr double min_expected_samples = 50;

/// The kernel samples at its tick to split CPU time into user and system, and to count a whole machine's.
constexpr double kernel_tick = 4.0 * millisecond;

/// In nanoseconds.
struct Coverage {
    double charged = 0;
    double explained = 0;
    double period = 0;
    double noise = 0;  ///< One standard deviation of the difference between the first two.
    bool user_time_only = false;
};

double real(std::uint64_t number) {
    return static_cast<double>(number);
}

std::optional<double> percent_whole(std::uint64_t whole, std::uint64_t truncated) {
    const double all = real(whole) + real(truncated);
    return all == 0 ? std::nullopt : std::optional(std::floor(1000 * real(whole) / all) / 10);
}

std::uint64_t count_in(const StoredRecording& recording, std::string_view group) {
    return Accounts{.counters = recording.counters}.count(group);
}

/// Samples that --image left out explain CPU time just as stored ones do.
EventSum taken_of(const StoredRecording& recording, std::size_t event) {
    return {recording.sampled[event].samples + count_in(recording, "filtered.samples"),
            recording.sampled[event].weight + count_in(recording, "filtered.weight")};
}

/// A CPU's speed varies, so sampled cycles are compared with counted cycles, not with a clock rate.
double share_explained_by_cycles(const StoredRecording& recording, std::size_t event, double all_charged) {
    if (const std::optional<EventCoverage> coverage = event_coverage(recording, event)) {
        return coverage->share();
    }
    // Format 1 first had only each counter's count and running time.
    const EventSum sampled = taken_of(recording, event);
    const EventTotal& total = recording.event_totals[event];
    if (recording.scope != Scope::machine && recording.driver == "perf" && total.count != 0) {
        return real(sampled.weight) / real(total.count) * std::min(1.0, real(total.running) / all_charged);
    }
    // These counters include tasks that were not profiled, so only known losses can be detected.
    const double missing =
        real(count_in(recording, counter_group::lost) + count_in(recording, counter_group::throttled));
    return real(sampled.samples) / std::max(1.0, real(sampled.samples) + missing);
}

std::optional<Coverage> coverage_of(const StoredRecording& recording) {
    const std::size_t index = timing_event(recording.events);
    if (index == recording.events.size() || !recording.charged ||
        count_in(recording, counter_group::left_out) != 0) {
        return std::nullopt;
    }
    const EventInfo* event = &recording.events[index];
    const double all = real(recording.charged->user + recording.charged->system);
    Coverage coverage{
        .charged = real((event->user ? recording.charged->user : 0) +
                        (event->kernel ? recording.charged->system : 0)),
        .explained = real(taken_of(recording, index).weight),
        .period = real(event->count),
        .user_time_only = !event->kernel,
    };
    if (coverage.charged == 0) {
        return std::nullopt;
    }
    if (event->unit == "cycles") {
        coverage.explained = coverage.charged * share_explained_by_cycles(recording, index, all);
        coverage.period *= recording.cpu_khz != 0 ? real(millisecond) / real(recording.cpu_khz) : 1;
    }
    const double left_out = 1 - coverage.charged / all;
    // Most kernels charge the interrupts of an idle CPU only in part, or not at all.
    const double idle_interrupts = real(count_in(recording, "idle-interrupts.weight")) * coverage.period /
                                   std::max(1.0, real(event->count));
    coverage.charged = std::clamp(coverage.explained, coverage.charged, coverage.charged + idle_interrupts);
    const double by_ticks = recording.scope == Scope::machine ? 1 : left_out;
    coverage.noise =
        std::sqrt(coverage.charged * (kernel_tick * by_ticks + coverage.period * left_out)) + coverage.period;
    return coverage;
}

void add_counters(const StoredRecording& recording, Accounts& accounts) {
    for (std::size_t i = 0; i < recording.sampled.size(); ++i) {
        const bool is_wait = i < recording.events.size() && recording.events[i].is_wait;
        accounts.stored += recording.sampled[i].samples;
        accounts.stored_waits += is_wait ? recording.sampled[i].samples : 0;
    }
    for (const auto& [name, amount] : recording.counters) {
        accounts.counters[name] += amount;
    }
}

bool has_other_cause(const StoredRecording& recording, std::span<const Warning> known) {
    return count_in(recording, counter_group::missing) != 0 ||
           std::ranges::find(known, "detached", &Warning::code) != known.end();
}

std::string likely_cause(const StoredRecording& recording, const Coverage& coverage,
                         std::span<const Warning> known) {
    const double missing_samples = (coverage.charged - coverage.explained) / std::max(1.0, coverage.period);
    const auto explains_most = [&](std::string_view group) {
        return real(count_in(recording, group)) >= missing_samples / 2;
    };
    const auto was_warned = [&](std::string_view code) {
        return std::ranges::find(known, code, &Warning::code) != known.end();
    };
    if (explains_most(counter_group::missing) || was_warned("missing-file")) {
        return "The session is damaged: restore it from a copy";
    }
    if (explains_most(counter_group::lost)) {
        return "Samples were lost: record with a lower --frequency, and with room on the disk";
    }
    if (explains_most(counter_group::throttled)) {
        return "Interrupts were throttled or ran together: record with a lower --frequency";
    }
    if (was_warned("left-cgroup")) {
        return "A process left the command's cgroup: record with opcontrol, which samples every cgroup";
    }
    if (was_warned("detached")) {
        return "A setuid or unreadable program was not sampled: run 'operf COMMAND' as root";
    }
    if (recording.per_task) {
        return "Most likely tasks were too short: with per-task events, each must run a whole period on a "
               "CPU for its first sample there. Run 'operf COMMAND' or opcontrol as root, which sample per "
               "CPU, or raise "
               "--frequency";
    }
    return recording.nmi
               ? "Most likely a hypervisor held interrupts back: record with a lower --frequency"
               : "Most likely the timer was held back, by code that runs with interrupts off or by "
                 "a hypervisor: use the kernel module, which samples by NMI, or a lower --frequency";
}

}  // namespace

std::uint64_t Accounts::count(std::string_view group) const {
    std::uint64_t total = 0;
    for (const auto& [name, amount] : counters) {
        total += name.starts_with(group) ? amount : 0;
    }
    return total;
}

std::string Accounts::reasons(std::string_view group) const {
    std::vector<std::string> parts;
    for (const auto& [name, amount] : counters) {
        if (name.starts_with(group) && amount != 0) {
            parts.push_back(fmt::format("{}: {}", printable(name.substr(group.size())), amount));
        }
    }
    return join(parts, ", ");
}

std::optional<double> Accounts::explained_percent() const {
    return charged == 0 ? std::nullopt : std::optional(100 * real(explained) / real(charged));
}

std::optional<double> Accounts::whole_stacks_percent() const {
    return percent_whole(whole_stacks(), count(counter_group::truncated));
}

std::optional<double> Accounts::whole_wait_stacks_percent() const {
    return percent_whole(count("wait-stacks.whole"), count("wait-stacks.truncated"));
}

std::size_t timing_event(std::span<const EventInfo> events) {
    auto event =
        std::ranges::find_if(events, [](const EventInfo& one) { return one.unit == "ns" && !one.is_wait; });
    if (event == events.end()) {
        event = std::ranges::find(events, "cycles", &EventInfo::unit);
    }
    return static_cast<std::size_t>(event - events.begin());
}

Accounts accounts_of_counters(const StoredRecording& recording) {
    Accounts accounts;
    add_counters(recording, accounts);
    return accounts;
}

Accounts accounts_of(std::span<const StoredRecording> recordings) {
    Accounts accounts;
    for (const StoredRecording& recording : recordings) {
        add_counters(recording, accounts);
        if (const std::optional<Coverage> coverage = coverage_of(recording)) {
            constexpr double max_value = 1e18;  // A damaged session can hold any number.
            accounts.user_time_only =
                coverage->user_time_only && (accounts.user_time_only || accounts.charged == 0);
            accounts.charged += static_cast<Nanoseconds>(std::min(coverage->charged, max_value));
            accounts.explained += static_cast<Nanoseconds>(std::min(coverage->explained, max_value));
        }
    }
    return accounts;
}

namespace {

std::optional<Warning> check_cpu_time(const StoredRecording& recording, std::span<const Warning> known) {
    const std::optional<Coverage> coverage = coverage_of(recording);
    // A setuid program or a damaged file is better told here, but a counter says why itself.
    const auto counted = coverage ? event_coverage(recording, timing_event(recording.events)) : std::nullopt;
    if (!coverage || (counted && !has_other_cause(recording, known)) ||
        coverage->charged < min_expected_samples * coverage->period ||
        coverage->explained >= min_coverage * coverage->charged ||
        coverage->charged - coverage->explained < 3 * coverage->noise) {
        return std::nullopt;
    }
    return Warning{
        "low-coverage",
        fmt::format(
            "the samples explain only {:.1f}% of the {:.0f} ms of {} time that the kernel charged. {}",
            100 * coverage->explained / coverage->charged, coverage->charged / millisecond,
            coverage->user_time_only ? "user" : "CPU", likely_cause(recording, *coverage, known))};
}

}  // namespace

std::vector<Warning> check_coverage(const StoredRecording& recording, std::span<const Warning> known) {
    const bool is_told_by_counters =
        !has_other_cause(recording, known) && count_in(recording, counter_group::left_out) == 0;
    std::vector<Warning> warnings =
        is_told_by_counters ? check_event_coverage(recording) : std::vector<Warning>{};
    if (std::optional<Warning> warning = check_cpu_time(recording, known)) {
        warnings.insert(warnings.begin(), std::move(*warning));
    }
    return warnings;
}

}  // namespace op
