#include "pp/diff/comparability.h"

#include "libop/base/text.h"
#include "libop/base/tool.h"
#include "libop/store/accounts.h"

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

/// How long the recording took over the cycles that it counted. 0 if that cannot be told.
double time_of_cycles(const StoredRecording& recording, std::size_t event) {
    const EventInfo& info = recording.events[event];
    const CpuTime charged = recording.charged.value_or(CpuTime{});
    const double in_sampled_modes = real((info.user ? charged.user : 0) + (info.kernel ? charged.system : 0));
    if (recording.scope == Scope::machine) {
        return in_sampled_modes;  // Its counters are running, but not counting, while a CPU is idle.
    }
    if (recording.driver != "perf") {
        return 0;  // The module's counters also count what was not being profiled.
    }
    const double running = real(recording.event_totals[event].running);
    return info.user && info.kernel
               ? running
               : running * in_sampled_modes / std::max(1.0, real(charged.user + charged.system));
}

double missing_percent(const Session& session) {
    const Accounts accounts = accounts_of(session.recordings);
    const double throttled = real(accounts.count(counter_group::throttled));
    return 100 * (real(accounts.count(counter_group::lost)) + throttled) /
           std::max(1.0, real(accounts.taken()) + throttled);
}

/// 0 if whole commands were recorded, which end when their work is done.
double watched_seconds(const Session& session) {
    double seconds = 0;
    for (const StoredRecording& recording : session.recordings) {
        seconds +=
            recording.scope == Scope::command && !session.span ? 0 : real(recording.sampling_time) / second;
    }
    return seconds;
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
        notice(fmt::format("comparing {}; choose another event with event:NAME", after[new_column].name));
    }
    keep_column(comparison.before, old_column);
    keep_column(comparison.after, new_column);
}

const EventInfo& sole_event(const Profile& profile) {
    return profile.session.events[profile.columns.front().event];
}

std::optional<double> nanoseconds_per_event(const Profile& profile) {
    if (const std::string& unit = sole_event(profile).unit; unit != "cycles") {
        return unit == "ns" ? std::optional(1.0) : std::nullopt;
    }
    double time = 0;
    double cycles = 0;
    for (const StoredRecording& recording : profile.session.recordings) {
        for (std::size_t i = 0; i < recording.events.size(); ++i) {
            if (recording.event_indexes[i] != profile.columns.front().event ||
                recording.sampled[i].samples == 0) {
                continue;
            }
            if (time_of_cycles(recording, i) == 0 || recording.event_totals[i].count == 0) {
                return std::nullopt;
            }
            time += time_of_cycles(recording, i);
            cycles += real(recording.event_totals[i].count);
        }
    }
    return cycles > 0 ? std::optional(time / cycles) : std::nullopt;
}

void warn_of_unlike_sides(Comparison& comparison) {
    const Session& before = comparison.before.session;
    const Session& after = comparison.after.session;
    const auto warn_if = [&](bool unlike, const std::string& message) {
        if (unlike) {
            comparison.warn({"not-comparable", message});
        }
    };
    for (const auto& [mode, name] :
         {std::pair(&EventInfo::kernel, "the kernel"), std::pair(&EventInfo::user, "user space")}) {
        const bool in_old = sole_event(comparison.before).*mode;
        warn_if(in_old != sole_event(comparison.after).*mode,
                fmt::format("only the {} profile sampled {}, so its functions and the total are not judged",
                            in_old ? "old" : "new", name));
    }
    warn_if(std::abs(missing_percent(before) - missing_percent(after)) > 1,
            fmt::format(
                "{:.1f}% of the old profile's samples were lost or throttled, and {:.1f}% of the new one's; "
                "what is missing makes functions look cheaper",
                missing_percent(before), missing_percent(after)));
    const double old_seconds = watched_seconds(before);
    const double new_seconds = watched_seconds(after);
    warn_if(old_seconds > 0 && new_seconds > 0 && std::abs(new_seconds - old_seconds) > old_seconds / 10,
            fmt::format(
                "the old profile was sampled for {:.1f} s and the new one for {:.1f} s; times are comparable "
                "only if both did the same work",
                old_seconds, new_seconds));
    warn_if(
        before.recordings.size() != after.recordings.size(),
        fmt::format(
            "the old profile sums {} recordings and the new one {}; times are comparable only if both did "
            "the same work",
            before.recordings.size(), after.recordings.size()));
    warn_if(cpu_models(before) != cpu_models(after),
            fmt::format("the old profile ran on {} and the new one on {}", cpu_models(before),
                        cpu_models(after)));
}

}  // namespace op
