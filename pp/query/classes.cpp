#include "pp/query/classes.h"

#include "libop/base/tool.h"
#include "pp/query/tally.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace op {
namespace {

/// Every row has a cell for every column, and a busy machine has tasks without number.
constexpr std::size_t most_task_columns = 256;

/// For each event that has samples, the one whose column it shares.
std::vector<std::uint32_t> event_classes(const std::vector<EventInfo>& events,
                                         const std::vector<Entry>& entries, bool merge_masks) {
    std::vector<std::uint32_t> classes(events.size());
    std::iota(classes.begin(), classes.end(), 0);
    if (!merge_masks) {
        return classes;
    }
    std::vector<bool> sampled(events.size());
    for (const Entry& entry : entries) {
        sampled[entry.column] = true;
    }
    std::map<std::string, std::uint32_t> first_of_name;
    for (std::uint32_t i = 0; i < events.size(); ++i) {
        if (sampled[i]) {
            classes[i] = first_of_name.try_emplace(events[i].name, i).first->second;
        }
    }
    return classes;
}

/// How many of each have samples.
struct Variety {
    std::size_t events = 0;
    std::size_t processes = 0;
    std::size_t threads = 0;
    std::size_t cpus = 0;
};

Variety variety_of(const std::vector<Entry>& entries, const IdTable<OwnerId, Owner>& owners,
                   const std::vector<std::uint32_t>& event_class, const Grouping& candidates) {
    FlatMap<std::uint32_t, bool> events;
    FlatMap<TaskId, bool> processes;
    FlatMap<TaskId, bool> threads;
    FlatMap<std::uint32_t, bool> cpus;
    for (const Entry& entry : entries) {
        const Owner owner = coarsen(owners[entry.owner], candidates);
        events[event_class[entry.column]] = true;
        processes[owner.process] = true;
        threads[owner.task] = true;
        cpus[owner.cpu] = true;
    }
    return {events.size(), processes.size(), threads.size(), cpus.size()};
}

Axis choose_axis(const Variety& variety) {
    const std::size_t tasks = variety.processes > 1 ? variety.processes : variety.threads;
    const bool by_task = variety.events == 1 && tasks > 1 && tasks <= most_task_columns;
    const bool by_cpu = variety.events == 1 && !by_task && variety.cpus > 1;
    if (tasks > 1 && !by_task) {
        notice(
            fmt::format("{}, so tasks are merged; 'opreport --group-by=process' or '=thread' gives them rows",
                        variety.events > 1 ? "the columns are events" : "there are too many for columns"));
    } else if (variety.processes > 1 && variety.threads > variety.processes) {
        notice(
            "the columns are processes, so their threads are merged; 'opreport --group-by=thread' gives them "
            "rows");
    }
    if (variety.cpus > 1 && !by_cpu) {
        notice(
            fmt::format("the columns are {}, so CPUs are merged; 'opreport --group-by=cpu' gives them rows",
                        by_task ? "tasks" : "events"));
    }
    if (by_task) {
        return variety.processes > 1 ? Axis::process : Axis::thread;
    }
    return by_cpu ? Axis::cpu : Axis::event;
}

/// In the order of the columns. The task keeps two users of one pid apart.
struct ColumnKey {
    std::uint32_t event = 0;
    std::uint32_t number = 0;
    TaskId task{};

    friend auto operator<=>(const ColumnKey&, const ColumnKey&) = default;
};

ColumnKey column_key(std::uint32_t event, const Owner& owner, const Profile& profile) {
    switch (profile.axis) {
        case Axis::process:
            return {event, profile.session.tasks[owner.process].pid, owner.process};
        case Axis::thread:
            return {event, profile.session.tasks[owner.task].tid, owner.task};
        case Axis::cpu:
            return {event, owner.cpu};
        case Axis::event:
            break;
    }
    return {event};
}

/// Leaves the first entry of each key, with the sum. Where they come image by image, the table stays small.
void sum_alike(std::vector<Entry>& entries, const Profile& profile) {
    const auto image_of = [&](const Entry& entry) { return profile.places[entry.place].image; };
    const bool by_image = std::ranges::is_sorted(entries, {}, image_of);
    auto kept = entries.begin();
    for (auto next = entries.begin(); next != entries.end();) {
        FlatMap<EntryKey, Count> sums;
        const ImageId image = image_of(*next);
        for (; next != entries.end() && (!by_image || image_of(*next) == image); ++next) {
            sums[*next] += next->count;
        }
        for (const auto& [key, count] : sums) {
            *kept++ = {key, count};
        }
    }
    entries.erase(kept, entries.end());
}

}  // namespace

Grouping class_candidates(const Query& query, const Separation& separation) {
    if (!query.classes || !query.task_columns) {
        return {};
    }
    const bool tasks = separation.thread && !query.group_by.process;
    return {.process = tasks && !query.merge.processes,
            .thread = tasks && !query.merge.threads,
            .cpu = separation.cpu && !query.merge.cpus && !query.group_by.cpu};
}

void arrange_columns(std::vector<Entry> entries, const IdTable<OwnerId, Owner>& owners, const Query& query,
                     const Grouping& candidates, Profile& profile) {
    const std::vector<std::uint32_t> event_class =
        event_classes(profile.session.events, entries, query.merge.unit_masks);
    Grouping row_detail = query.group_by;
    if (query.nested_classes) {
        row_detail.process |= candidates.process;
        row_detail.thread |= candidates.thread;
        row_detail.cpu |= candidates.cpu;
    } else {
        profile.axis = choose_axis(variety_of(entries, owners, event_class, candidates));
    }
    const auto key_of = [&](const auto& entry) {
        return column_key(event_class[entry.column], owners[entry.owner], profile);
    };

    FlatMap<ColumnKey, Count> totals;
    for (const Entry& entry : entries) {
        totals[key_of(entry)] += entry.count;
    }
    std::vector<std::pair<ColumnKey, Count>> in_order(totals.begin(), totals.end());
    std::ranges::sort(in_order, {}, &std::pair<ColumnKey, Count>::first);
    FlatMap<ColumnKey, std::uint32_t> positions;
    for (const auto& [key, total] : in_order) {
        positions[key] = static_cast<std::uint32_t>(profile.columns.size());
        profile.columns.push_back(
            {key.event, key.number, total, key.task, std::ranges::count(event_class, key.event) > 1});
    }

    OwnerIndex row_owner(profile.owners);
    for (Entry& entry : entries) {
        Owner owner = coarsen(owners[entry.owner], row_detail);
        if (owner.application == TextId::none) {
            owner.application = profile.image_paths[profile.places[entry.place].image];
        }
        entry = {{row_owner(owner), entry.place, positions[key_of(entry)]}, entry.count};
    }
    sum_alike(entries, profile);
    profile.entries = std::move(entries);

    Grouping stack_detail = row_detail | query.stack_detail;
    stack_detail.thread |= query.stacks_by_task_and_time;
    FlatMap<StackKey, Count> stack_sums;
    for (const StackEntry& stack : std::exchange(profile.stacks, {})) {
        const OwnerId owner = row_owner(coarsen(owners[stack.owner], stack_detail));
        stack_sums[{owner, stack.comm, stack.innermost, positions[key_of(stack)], stack.slot}] += stack.count;
    }
    for (const auto& [key, count] : stack_sums) {
        profile.stacks.push_back({key, count});
    }

    for (ArcEntry arc : std::exchange(profile.arcs, {})) {
        if (totals[key_of(arc.callee)].samples == 0) {  // There is no column for it.
            continue;
        }
        for (EntryKey* end : {&arc.caller, &arc.callee}) {
            *end = {row_owner(coarsen(owners[end->owner], row_detail)), end->place, positions[key_of(*end)]};
        }
        profile.arcs.push_back(arc);
    }
}

void merge_columns(Profile& profile) {
    if (std::exchange(profile.axis, Axis::event) == Axis::event) {
        return;
    }
    const Column& first = profile.columns.front();
    profile.columns = {{.event = first.event, .total = profile.total(), .merges_masks = first.merges_masks}};
    for (Entry& entry : profile.entries) {
        entry.column = 0;
    }
    sum_alike(profile.entries, profile);
}

}  // namespace op
