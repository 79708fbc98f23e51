#include "pp/compare/comparability.h"

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/session/accounts.h"
#include "libop/session/event_coverage.h"
#include "libop/session/hosts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace op {
namespace {

double real(std::uint64_t number) {
    return static_cast<double>(number);
}

std::vector<EventInfo> events_of(const Profile& profile) {
    std::vector<EventInfo> events;
    events.reserve(profile.columns.size());
    for (const Column& column : profile.columns) {
        events.push_back(profile.session.events[column.event]);
    }
    return events;
}

std::string names_of(const std::vector<EventInfo>& events) {
    std::vector<std::string> names;
    names.reserve(events.size());
    for (const EventInfo& event : events) {
        names.push_back(event.unit_mask == 0 ? event.name
                                             : fmt::format("{} (unit-mask:{})", event.name, event.unit_mask));
    }
    return join(names, ", ");
}

std::pair<std::size_t, std::size_t> choose_events(const std::vector<EventInfo>& before,
                                                  const std::vector<EventInfo>& after) {
    if (timing_event(before) < before.size() && timing_event(after) < after.size()) {
        return {timing_event(before), timing_event(after)};
    }
    for (std::size_t now = 0; now < after.size(); ++now) {
        for (std::size_t then = 0; then < before.size(); ++then) {
            if (to_lower(before[then].name) == to_lower(after[now].name) &&
                before[then].unit_mask == after[now].unit_mask) {
                return {then, now};
            }
        }
    }
    throw Error(
        fmt::format("the two profiles have no event in common: the old one has {}, and the new one {}",
                    names_of(before), names_of(after)),
        "Record both with the same event.");
}

void keep_column(Profile& profile, std::size_t column) {
    const auto keep = [column](auto& entries) {
        std::erase_if(entries, [column](const auto& entry) { return entry.column != column; });
        for (auto& entry : entries) {
            entry.column = 0;
        }
    };
    keep(profile.entries);
    keep(profile.stacks);
    profile.columns = {profile.columns[column]};
}

double charged_in_sampled_modes(const StoredRecording& recording, std::size_t event) {
    const EventInfo& info = recording.events[event];
    const CpuTime charged = recording.charged.value_or(CpuTime{});
    return real((info.user ? charged.user : 0) + (info.kernel ? charged.system : 0));
}

struct TimedCycles {
    double time = 0;  ///< 0 if unknown.
    double cycles = 0;
};

TimedCycles time_cycles(const StoredRecording& recording, std::size_t event) {
    const EventInfo& info = recording.events[event];
    const double in_sampled_modes = charged_in_sampled_modes(recording, event);
    const EventTotal& total = recording.event_totals[event];
    const double counted = real(total.count);
    if (recording.scope == Scope::machine) {
        // Its counters also run while a CPU is idle.
        const EventCoverage coverage = event_coverage(recording, event).value_or(EventCoverage{});
        return {in_sampled_modes * coverage.scheduled * coverage.unthrottled, counted};
    }
    if (recording.driver != "perf") {
        return {};  // The module's counters also count what was not being profiled.
    }
    if (!recording.per_task && recording.scope != Scope::cgroup && in_sampled_modes > 0) {
        // So can per-CPU counters for a command, but its samples are its own.
        const Accounts accounts = accounts_of({&recording, 1});
        return {in_sampled_modes, real(recording.sampled[event].weight) * real(accounts.taken_on_cpu()) /
                                      real(accounts.stored - accounts.stored_waits)};
    }
    const CpuTime charged = recording.charged.value_or(CpuTime{});
    const double running = real(total.running - std::min(total.running, total.throttled));
    return {info.user && info.kernel
                ? running
                : running * in_sampled_modes / std::max(1.0, real(charged.user + charged.system)),
            counted};
}

/// For the mean run.
struct SampledTime {
    double sampled = 0;
    double charged = 0;
};

std::optional<SampledTime> sampled_time(const Profile& profile, const Runs& runs) {
    SampledTime time;
    for (std::size_t i = 0; i < profile.session.recordings.size(); ++i) {
        const StoredRecording& recording = profile.session.recordings[i];
        const auto event = static_cast<std::size_t>(
            std::ranges::find(recording.event_indexes, profile.columns.front().event) -
            recording.event_indexes.begin());
        if (!runs.includes(i) || event == recording.event_indexes.size()) {
            continue;
        }
        if (!recording.charged) {
            return std::nullopt;
        }
        time.sampled += runs.amount_of(recording.sampled[event].weight, i);
        time.charged += charged_in_sampled_modes(recording, event) * runs.scale() / real(runs.count());
    }
    return time;
}

double missing_percent(const Session& session) {
    const Accounts accounts = accounts_of(session.recordings);
    const double throttled = real(accounts.count(counter_group::throttled));
    return 100 * (real(accounts.count(counter_group::lost)) + throttled) /
           std::max(1.0, real(accounts.taken_on_cpu()) + throttled);
}

/// 0 if whole commands were recorded, which end when their work is done.
double watched_seconds(const Session& session, const StoredRecording& recording) {
    return recording.scope == Scope::command && !session.span ? 0 : real(recording.sampling_time) / second;
}

struct HostTime {
    std::size_t hosts = 0;
    double seconds = 0;  ///< That they were watched for, in all.
};

/// With `only_matching`, a host that does not run what was chosen does not count.
HostTime time_of_hosts(const Profile& profile, bool only_matching) {
    const Session& session = profile.session;
    std::set<std::string_view> hosts;
    for (std::size_t i = 0; i < session.recordings.size(); ++i) {
        if (!only_matching || profile.matching_recordings[i]) {
            hosts.insert(session.recordings[i].host);
        }
    }
    HostTime time{hosts.size()};
    for (const StoredRecording& recording : session.recordings) {
        time.seconds += hosts.contains(recording.host) ? watched_seconds(session, recording) : 0;
    }
    return time;
}

std::string cpu_models(const Session& session) {
    std::set<std::string> models;
    for (const Recording& recording : session.recordings) {
        models.insert(recording.cpu_model);
    }
    return join(std::vector(models.begin(), models.end()), " and ");
}

}  // namespace

void keep_one_event(Comparison& comparison) {
    const std::vector<EventInfo> before = events_of(comparison.before);
    const std::vector<EventInfo> after = events_of(comparison.after);
    const auto [old_column, new_column] = choose_events(before, after);
    if (before.size() > 1 || after.size() > 1) {
        comparison.notices.push_back(
            fmt::format("comparing {}; choose another event with event:NAME", after[new_column].name));
    }
    keep_column(comparison.before, old_column);
    keep_column(comparison.after, new_column);
}

const EventInfo& sole_event(const Profile& profile) {
    return profile.session.events[profile.columns.front().event];
}

std::optional<double> nanoseconds_per_event(const Profile& profile, std::optional<std::size_t> only) {
    if (const std::string& unit = sole_event(profile).unit; unit != "cycles") {
        return unit == "ns" ? std::optional(1.0) : std::nullopt;
    }
    double time = 0;
    double cycles = 0;
    const std::span<const StoredRecording> all = profile.session.recordings;
    for (const StoredRecording& recording : only ? all.subspan(*only, 1) : all) {
        for (std::size_t i = 0; i < recording.events.size(); ++i) {
            if (recording.event_indexes[i] != profile.columns.front().event ||
                recording.sampled[i].samples == 0) {
                continue;
            }
            const TimedCycles timed = time_cycles(recording, i);
            if (timed.time == 0 || timed.cycles == 0) {
                return std::nullopt;
            }
            time += timed.time;
            cycles += timed.cycles;
        }
    }
    return cycles > 0 ? std::optional(time / cycles) : std::nullopt;
}

double kept_ratio(const Comparison& comparison) {
    const auto kept = [](const Profile& profile) {
        return std::max(1.0, 100 - missing_percent(profile.session));
    };
    return kept(comparison.after) / kept(comparison.before);
}

std::optional<ChargedTime> charged_time(const Comparison& comparison, const Runs& old_runs,
                                        const Runs& new_runs, const CostPair& total) {
    const std::optional<SampledTime> before = sampled_time(comparison.before, old_runs);
    const std::optional<SampledTime> after = sampled_time(comparison.after, new_runs);
    if (!before || !after) {
        return std::nullopt;
    }
    return ChargedTime{std::abs((after->sampled - before->sampled) - (after->charged - before->charged)),
                       std::max(0.0, before->sampled - total.before.amount),
                       std::max(0.0, after->sampled - total.after.amount)};
}

void scale_to_new_hosts(Comparison& comparison, const Query& query, Runs& old_runs, const Runs& new_runs) {
    const std::set<std::string> old_hosts = hosts_of(comparison.before.session.recordings);
    const std::set<std::string> new_hosts = hosts_of(comparison.after.session.recordings);
    if (old_hosts == new_hosts || std::max(old_hosts.size(), new_hosts.size()) == 1 || query.group_by.host ||
        std::max(old_runs.count(), new_runs.count()) > 1) {
        return;
    }
    const HostTime before = time_of_hosts(comparison.before, query.specification.filters_samples());
    const HostTime after = time_of_hosts(comparison.after, query.specification.filters_samples());
    if (before.hosts == 0 || after.hosts == 0) {
        return;
    }
    const bool by_time = before.seconds > 0 && after.seconds > 0;
    old_runs.scale_by(by_time ? after.seconds / before.seconds : real(after.hosts) / real(before.hosts));
    comparison.notices.push_back(
        fmt::format("the old side has {} host{} with such samples and the new one {}, so the old one is "
                    "scaled by {:.3g}, to the same {}",
                    before.hosts, before.hosts == 1 ? "" : "s", after.hosts, old_runs.scale(),
                    by_time ? "time sampled" : "number of hosts"));
}

void warn_if_not_comparable(Comparison& comparison, const Runs& old_runs, const Runs& new_runs) {
    const Session& before = comparison.before.session;
    const Session& after = comparison.after.session;
    const auto warn_if = [&](bool unlike, const std::string& message) {
        if (unlike) {
            comparison.warnings.push_back({"not-comparable", message});
        }
    };
    for (const auto& [mode, name] :
         {std::pair(&EventInfo::kernel, "the kernel"), std::pair(&EventInfo::user, "user space")}) {
        const bool in_old = sole_event(comparison.before).*mode;
        warn_if(in_old != sole_event(comparison.after).*mode,
                fmt::format("only the {} profile sampled {}, so it is left out of what is judged",
                            in_old ? "old" : "new", name));
    }
    warn_if(std::abs(missing_percent(before) - missing_percent(after)) > 1,
            fmt::format(
                "{:.1f}% of the old profile's samples were lost or throttled, and {:.1f}% of the new one's; "
                "what is missing makes functions look cheaper",
                missing_percent(before), missing_percent(after)));
    const double old_seconds = time_of_hosts(comparison.before, false).seconds;
    const double new_seconds = time_of_hosts(comparison.after, false).seconds;
    const bool has_seconds = old_seconds > 0 && new_seconds > 0;
    warn_if(!old_runs.is_scaled() && has_seconds && std::abs(new_seconds - old_seconds) > old_seconds / 10,
            fmt::format(
                "the old profile was sampled for {:.1f} s and the new one for {:.1f} s; times are comparable "
                "only if both did the same work",
                old_seconds, new_seconds));
    warn_if(
        !old_runs.is_scaled() && old_runs.recordings_per_run() != new_runs.recordings_per_run() &&
            !(has_seconds && needs_host_names(before)),
        fmt::format(
            "the old profile sums {} recordings and the new one {}; times are comparable only if both did "
            "the same work",
            old_runs.recordings_per_run(), new_runs.recordings_per_run()));
    for (const auto& [side, runs] : {std::pair("old", &old_runs), std::pair("new", &new_runs)}) {
        if (runs->failed() != 0) {
            comparison.warnings.push_back(
                {"failed-runs",
                 fmt::format(
                     "{} of the {} profile's {} runs failed or did not finish, and will not be compared",
                     runs->failed(), side, runs->failed() + runs->count())});
        }
    }
    warn_if(cpu_models(before) != cpu_models(after),
            fmt::format("the old profile ran on {} and the new one on {}", cpu_models(before),
                        cpu_models(after)));
}

}  // namespace op
