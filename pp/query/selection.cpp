#include "pp/query/selection.h"

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/events/event_names.h"
#include "pp/query/wall_clock.h"
#include "pp/select/host_selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace op {
namespace {

/// The portable name of an event, or else its own name in lower case.
std::string portable_name_of(const std::string& name) {
    std::string lower = to_lower(name);
    for (const OProfileEventName& event : oprofile_event_names()) {
        if (to_lower(event.name) == lower) {
            return event.is_exact && !event.portable.empty() ? std::string(event.portable) : lower;
        }
    }
    for (const PortableEvent& event : portable_events()) {
        if (event.other_name == lower) {
            return std::string(event.name);
        }
    }
    return lower;
}

/// The session's name for an event: the same name, a synonym, or the clock that stood in for cycles.
std::string recorded_name(const std::string& name, const Session& session) {
    const std::string portable = portable_name_of(name);
    const auto find = [&](const std::string& wanted, auto form_of) {
        return std::ranges::find(session.events, wanted,
                                 [&](const EventInfo& event) { return form_of(event.name); });
    };
    auto found = find(to_lower(name), to_lower);
    found = found != session.events.end() ? found : find(portable, portable_name_of);
    found =
        found != session.events.end() || portable != "cycles" ? found : find("cpu-clock", portable_name_of);
    return found != session.events.end() ? found->name : name;
}

bool fits(const Specification& specification, const EventInfo& event, const Session& session) {
    const auto is_match = [&](const std::string& name) {
        return to_lower(name) == wall_event ? is_part_of_wall_event(event)
                                            : to_lower(recorded_name(name, session)) == to_lower(event.name);
    };
    return (specification.events.empty() || std::ranges::any_of(specification.events, is_match)) &&
           allows(specification.counts, event.count) && allows(specification.unit_masks, event.unit_mask);
}

bool matches_some_event(const Specification& specification, const Session& session) {
    return std::ranges::any_of(session.recordings, [&](const Recording& recording) {
        return std::ranges::any_of(
            recording.events, [&](const EventInfo& event) { return fits(specification, event, session); });
    });
}

Error no_such_event(const Specification& specification, const Session& session) {
    std::set<std::string> recorded;
    for (const Recording& recording : session.recordings) {
        for (const EventInfo& event : recording.events) {
            recorded.insert(
                fmt::format("event:{} count:{} unit-mask:{}", event.name, event.count, event.unit_mask));
        }
    }
    return Error(
        fmt::format("no recorded event matches '{}'", specification.text),
        fmt::format("The session has: {}.", join(std::vector(recorded.begin(), recorded.end()), "; ")));
}

/// By recording, and then by the session's event: one event can have had a different count in each.
std::vector<std::vector<bool>> match_events(const Query& query, const Session& session,
                                            std::vector<std::string>& notices) {
    if (!session.events.empty() && !matches_some_event(query.specification, session)) {
        throw no_such_event(query.specification, session);
    }
    for (const std::string& name : query.specification.events) {
        if (const std::string recorded = recorded_name(name, session); to_lower(recorded) != to_lower(name)) {
            notices.push_back(fmt::format("the session has no {}; showing {} in its place", name, recorded));
        }
    }
    std::vector<std::vector<bool>> kept;
    std::optional<std::uint32_t> first;
    bool skipped = false;
    for (const StoredRecording& recording : session.recordings) {
        std::vector<bool>& events = kept.emplace_back(session.events.size());
        for (std::size_t i = 0; i < recording.events.size(); ++i) {
            if (fits(query.specification, recording.events[i], session)) {
                const std::uint32_t event = recording.event_indexes[i];
                first = first.value_or(event);
                events[event] = !query.one_event || event == first;
                skipped |= !events[event];
            }
        }
    }
    if (skipped) {
        notices.push_back(fmt::format("showing {}; choose another event with event:NAME",
                                      session.events[first.value_or(0)].name));
    }
    return kept;
}

bool matches_some_task(const Specification& specification, const Session& session) {
    const TaskSelection tasks(specification, session);
    return std::ranges::any_of(session.contexts,
                               [&](const Context& context) { return tasks.keeps(context); }) ||
           (!specification.filters_samples() &&
            std::ranges::any_of(session.tasks, [&](const Task& task) { return tasks.keeps(task.id); }));
}

/// A list's only item needs no warning: if it matches nothing, the query fails.
std::vector<std::string> find_unmatched_items(const Specification& specification, const Session& session) {
    std::vector<std::string> unmatched = unmatched_host_items(specification, session);
    const auto check = [&](std::string_view tag, auto list, auto matches_something) {
        for (const auto& item : specification.*list) {
            Specification alone;
            (alone.*list).push_back(item);
            if ((specification.*list).size() > 1 && !matches_something(alone, session)) {
                unmatched.push_back(fmt::format("{}:{}", tag, item));
            }
        }
    };
    check("event", &Specification::events, matches_some_event);
    check("count", &Specification::counts, matches_some_event);
    check("unit-mask", &Specification::unit_masks, matches_some_event);
    check("tgid", &Specification::pids, matches_some_task);
    check("tid", &Specification::tids, matches_some_task);
    check("subtree", &Specification::subtrees, matches_some_task);
    check("comm", &Specification::comms, matches_some_task);
    check("cgroup", &Specification::cgroups, matches_some_task);
    return unmatched;
}

}  // namespace

Selection::Selection(const Query& query, const Separation& separation, const Session& session,
                     TextTable& paths, OtherPaths other_paths)
    : query_(&query),
      other_paths_(std::move(other_paths)),
      tasks_(query.specification, session),
      events_(match_events(query, session, notices_)),
      unmatched_items_(find_unmatched_items(query.specification, session)) {
    const Specification& specification = query.specification;
    for (const Context& context : session.contexts.with_none()) {
        contexts_.push_back({tasks_.keeps(context), paths.add(context.executable)});
    }
    for (const Image& image : session.images.with_none()) {
        images_.push_back({paths.add(image.path),
                           image.kind == ImageKind::kernel ? separation.kernel : separation.library});
    }
    named_ = match_paths(path_patterns(specification.names, session), paths, true);
    named_as_application_ = match_paths(path_patterns(specification.applications, session), paths, true);
    named_as_image_ = match_paths(path_patterns(specification.images, session), paths, true);
    excluded_ = match_paths(path_patterns(specification.excluded_names, session), paths, false);
}

std::vector<bool> Selection::match_paths(const std::vector<PathPattern>& patterns, const TextTable& paths,
                                         bool otherwise) {
    std::vector<bool> matched(paths.id_limit(), patterns.empty() && otherwise);
    for (const PathPattern& pattern : patterns) {
        const auto mark = [&](auto test) {
            const auto matches_pattern = [&](const std::string& path) { return (pattern.*test)(path); };
            bool found = false;
            for (std::uint32_t id = 1; id < matched.size(); ++id) {
                const auto others = other_paths_.find(paths[TextId{id}]);
                if (matches_pattern(paths[TextId{id}]) ||
                    (others != other_paths_.end() && std::ranges::any_of(others->second, matches_pattern))) {
                    matched[id] = found = true;
                }
            }
            return found;
        };
        if (!mark(&PathPattern::matches) && !mark(&PathPattern::matches_base_name)) {
            unmatched_names_.push_back(pattern.word());
        }
    }
    return matched;
}

bool Selection::keeps_cpu(std::uint32_t cpu) const {
    return allows(query_->specification.cpus, cpu);
}

bool Selection::keeps_paths(TextId application, TextId image) const {
    const std::uint32_t outer = number_of(application);
    const std::uint32_t inner = number_of(image);
    return (named_[outer] || named_[inner]) && named_as_application_[outer] && named_as_image_[inner] &&
           !excluded_[outer] && !excluded_[inner] && (!query_->exclude_dependent || outer == inner);
}

Selection::Filing Selection::file(ContextId context, ImageId image) const {
    const auto [kept, executable] = contexts_[number_of(context)];
    const auto [path, under_program] = images_[number_of(image)];
    if (!kept) {
        return {};
    }
    const TextId program = executable == TextId::none ? path : executable;
    const TextId application = under_program ? program : path;
    if (keeps_paths(application, path)) {
        return {Verdict::kept,
                application == path || query_->merge.applications ? TextId::none : application};
    }
    return {keeps_paths(program, path) ? Verdict::filed_elsewhere : Verdict::dropped};
}

}  // namespace op
