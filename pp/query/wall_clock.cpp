#include "pp/query/wall_clock.h"

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/session/hosts.h"

#include <algorithm>

namespace op {
namespace {

void add_wall_event(Session& session) {
    const auto index = static_cast<std::uint32_t>(session.events.size());
    session.events.push_back({.name = std::string(wall_event),
                              .description = "Time running, waiting for a CPU or asleep, in nanoseconds",
                              .unit = "ns",
                              .kernel = true,
                              .user = true,
                              .is_wait = true});
    for (StoredRecording& recording : session.recordings) {
        for (std::size_t i = 0; i < recording.events.size(); ++i) {
            if (is_part_of_wall_event(recording.events[i])) {
                recording.event_indexes[i] = index;
            }
        }
    }
}

}  // namespace

void prepare_waits(const Query& query, Session& session) {
    const bool sums_all = std::ranges::count(query.specification.events, wall_event, to_lower) != 0;
    const bool names_a_wait = std::ranges::any_of(query.specification.events, [](const std::string& name) {
        return name == name_of(TaskState::blocked) || name == name_of(TaskState::runnable);
    });
    if (query.latency && names_a_wait) {
        throw Error("--latency weighs the samples taken on a CPU, and has none of waits",
                    "Leave event: out, or see the waits that set the elapsed time with --critical-path.");
    }
    if (query.stacks && query.stacks->causes && !query.specification.events.empty() && !sums_all &&
        !names_a_wait) {
        throw Error("--waits lists the events blocked and runnable, and neither is selected",
                    "Leave event: out, or give event:blocked or event:runnable.");
    }
    if (const std::set<std::string> hosts = hosts_of(session.recordings);
        query.wait_need == WaitNeed::stacks && query.stacks && query.stacks->spans && !query.latency &&
        hosts.size() > 1) {
        throw Error("--critical-path follows one command, and the session has several hosts",
                    "Choose one with host:NAME. They are: " + brief_list(hosts));
    }
    const WaitNeed need = sums_all || names_a_wait ? WaitNeed::stacks : query.wait_need;
    const auto suffices = [&](const Recording& recording) {
        return need == WaitNeed::stacks ? has_waits(recording) : !recording.wait_source.empty();
    };
    if (need == WaitNeed::none) {
        return;
    }
    if (std::ranges::none_of(session.recordings, suffices)) {
        const bool has_totals =
            !std::ranges::all_of(session.recordings, &std::string::empty, &Recording::wait_source);
        throw Error(has_totals
                        ? "the session has only the totals of its waits, as it was recorded without BPF"
                        : "the session has no waits",
                    "Record as root, with 'operf --wall' or 'opcontrol --wall'.");
    }
    if (!std::ranges::all_of(session.recordings, suffices)) {
        session.warn({"no-waits",
                      "part of the session was recorded without --wall or without BPF, so its waits "
                      "are missing"});
    }
    if (sums_all) {
        const auto is_clock = [](const EventInfo& event) {
            return !event.is_wait && is_part_of_wall_event(event);
        };
        if (std::ranges::none_of(session.events, is_clock)) {
            session.warn(
                {"no-cpu-clock", "event:wall lacks the time spent running, as cpu-clock was not recorded"});
        }
        add_wall_event(session);
    }
}

}  // namespace op
