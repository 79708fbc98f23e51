#include "pp/query/classes.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace op {
namespace {

/// Every row has a cell for every column, and a busy machine has very many tasks.
constexpr std::size_t max_task_columns = 256;

/// For each event that has samples, the one whose column it shares.
std::vector<std::uint32_t> event_classes(const std::vector<EventInfo>& events,
                                         const std::vector<std::uint8_t>& sampled, bool merge_masks) {
    std::vector<std::uint32_t> classes(events.size());
    std::iota(classes.begin(), classes.end(), 0);
    std::map<std::string, std::uint32_t> first_of_name;
    for (std::uint32_t i = 0; i < events.size(); ++i) {
        if (merge_masks && sampled[i] != 0) {
            classes[i] = first_of_name.try_emplace(events[i].name, i).first->second;
        }
    }
    return classes;
}

/// How many owners differ in the fields of `detail`.
std::size_t count_distinct(const std::vector<Owner>& owners, const Grouping& detail,
                           bool by_application = false) {
    HashSet<Owner> distinct;
    for (Owner owner : owners) {
        owner.application = by_application ? owner.application : TextId::none;
        distinct.insert(coarsen(owner, detail));
    }
    return distinct.size();
}

Axis choose_axis(const std::vector<std::uint32_t>& event_class,
                 const std::vector<std::uint8_t>& event_is_sampled, const std::vector<Owner>& owners,
                 const Grouping& candidates, std::vector<std::string>& notices) {
    std::size_t events = 0;
    for (std::uint32_t event = 0; event < event_class.size(); ++event) {
        events += event_class[event] == event ? event_is_sampled[event] : 0;
    }
    const std::size_t processes = count_distinct(owners, {.process = candidates.process});
    const std::size_t threads = count_distinct(owners, {.thread = candidates.thread});
    const std::size_t cpus = count_distinct(owners, {.cpu = candidates.cpu});
    const std::size_t tasks = processes > 1 ? processes : threads;
    const bool by_task = events == 1 && tasks > 1 && tasks <= max_task_columns;
    const bool by_cpu = events == 1 && !by_task && cpus > 1;
    if (tasks > 1 && !by_task) {
        notices.push_back(
            fmt::format("{}, so tasks are merged; 'opreport --group-by=process' or '=thread' gives them rows",
                        events > 1 ? "the columns are events" : "there are too many for columns"));
    } else if (processes > 1 && threads > processes) {
        notices.emplace_back(
            "the columns are processes, so their threads are merged; 'opreport --group-by=thread' gives them "
            "rows");
    }
    if (cpus > 1 && !by_cpu) {
        notices.push_back(
            fmt::format("the columns are {}, so CPUs are merged; 'opreport --group-by=cpu' gives them rows",
                        by_task ? "tasks" : "events"));
    }
    if (by_task) {
        return processes > 1 ? Axis::process : Axis::thread;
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

template <class Item, class ImageOf>
bool are_grouped_by_image(const std::vector<Item>& items, ImageOf image_of, const Profile& profile) {
    std::vector<bool> passed(profile.session.images.id_limit());
    for (std::size_t i = 1; i < items.size(); ++i) {
        if (const ImageId last = image_of(items[i - 1]); image_of(items[i]) != last) {
            passed[number_of(last)] = true;
            if (passed[number_of(image_of(items[i]))]) {
                return false;
            }
        }
    }
    return true;
}

/// Merges items with equal keys. If they are grouped by image, it works one image at a time, in a small map.
template <class Key, class Item, class ImageOf>
void merge_equal_keys(std::vector<Item>& items, ImageOf image_of, const Profile& profile) {
    const bool by_image = are_grouped_by_image(items, image_of, profile);
    OrderedMap<Key, Count> sums;
    auto kept = items.begin();
    for (auto next = items.begin(); next != items.end(); sums.clear()) {
        const ImageId image = image_of(*next);
        for (; next != items.end() && (!by_image || image_of(*next) == image); ++next) {
            sums[*next] += next->count;
        }
        for (const auto& [key, count] : sums) {
            *kept++ = {key, count};
        }
    }
    items.erase(kept, items.end());
}

void sum_entries(Profile& profile) {
    merge_equal_keys<EntryKey>(
        profile.entries, [&](const Entry& entry) { return profile.places[entry.place].image; }, profile);
}

void sum_stacks(Profile& profile) {
    const auto image_of = [&](const StackEntry& stack) {
        return profile.places[profile.frames[profile.calls[stack.innermost].frame].function].image;
    };
    merge_equal_keys<StackKey>(profile.stacks, image_of, profile);
}

}  // namespace

Grouping class_candidates(const Query& query, const Separation& separation) {
    if (query.separated == Separated::merged) {
        return {};
    }
    const bool tasks = separation.thread && !query.group_by.process;
    return {.process = tasks && !query.merge.processes,
            .thread = tasks && !query.merge.threads,
            .cpu = separation.cpu && !query.merge.cpus && !query.group_by.cpu};
}

void arrange_columns(std::vector<Entry> entries, const IdTable<OwnerId, Owner>& owners, const Query& query,
                     const Grouping& candidates, Profile& profile) {
    std::vector<std::uint8_t> event_is_sampled(profile.session.events.size());
    std::vector<std::uint8_t> owner_is_sampled(owners.id_limit());
    std::vector<Owner> sampled_owners;
    for (const Entry& entry : entries) {
        event_is_sampled[entry.column] = 1;
        if (std::exchange(owner_is_sampled[number_of(entry.owner)], 1) == 0) {
            sampled_owners.push_back(owners[entry.owner]);
        }
    }
    const std::vector<std::uint32_t> event_class =
        event_classes(profile.session.events, event_is_sampled, query.merge.unit_masks);
    Grouping row_detail = query.group_by;
    if (query.separated == Separated::in_owners) {
        row_detail = row_detail | candidates;
    } else {
        profile.axis =
            choose_axis(event_class, event_is_sampled, sampled_owners, candidates, profile.notices);
    }
    const auto key_of = [&](const auto& entry) {
        return column_key(event_class[entry.column], owners[entry.owner], profile);
    };

    OrderedMap<ColumnKey, Count> totals;
    for (auto next = entries.begin(); next != entries.end();) {
        const Entry& first = *next;
        Count& total = totals[key_of(first)];
        for (; next != entries.end() && next->owner == first.owner && next->column == first.column; ++next) {
            total += next->count;
        }
    }
    std::vector<std::pair<ColumnKey, Count>> in_order(totals.begin(), totals.end());
    std::ranges::sort(in_order, {}, &std::pair<ColumnKey, Count>::first);
    HashMap<ColumnKey, std::uint32_t> positions;
    for (const auto& [key, total] : in_order) {
        positions[key] = static_cast<std::uint32_t>(profile.columns.size());
        profile.columns.push_back(
            {key.event, key.number, total, key.task, std::ranges::count(event_class, key.event) > 1});
    }

    OwnerIndex row_owner(profile.owners);
    for (auto next = entries.begin(); next != entries.end();) {
        const EntryKey first = *next;
        const ImageId image = profile.places[first.place].image;
        Owner owner = coarsen(owners[first.owner], row_detail);
        if (owner.application == TextId::none) {
            owner.application = profile.image_paths[image];
        }
        const OwnerId id = row_owner(owner);
        const std::uint32_t column = positions[key_of(first)];
        for (; next != entries.end() && next->owner == first.owner && next->column == first.column &&
               profile.places[next->place].image == image;
             ++next) {
            next->owner = id;
            next->column = column;
        }
    }
    profile.entries = std::move(entries);
    if (query.stacks || query.merge.unit_masks ||
        count_distinct(sampled_owners, row_detail, true) != sampled_owners.size()) {
        sum_entries(profile);
    }

    const Grouping stack_detail = row_detail | query.stacks.value_or(StackQuery{}).detail;
    for (StackEntry& stack : profile.stacks) {
        stack.column = positions[key_of(stack)];
        stack.owner = row_owner(coarsen(owners[stack.owner], stack_detail));
    }
    sum_stacks(profile);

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

void add_unfiltered_totals(const Tally& tally, const Query& query, Profile& profile) {
    const std::vector<EventInfo>& events = profile.session.events;
    profile.global_percent = query.global_percent;
    profile.unfiltered.resize(events.size());
    // A mask belongs to its merged column even if the filters left none of its samples.
    const auto column_event = [&](std::uint32_t event) {
        const auto column = std::ranges::find_if(
            profile.columns, [&](const Column& one) { return events[one.event].name == events[event].name; });
        return column != profile.columns.end() ? column->event : event;
    };
    OrderedMap<ColumnKey, Count> totals;
    for (const auto& [key, count] : tally.unfiltered) {
        const std::uint32_t event = query.merge.unit_masks ? column_event(key.event) : key.event;
        profile.unfiltered[event] += count;
        totals[column_key(event, {.process = key.process, .task = key.task, .cpu = key.cpu}, profile)] +=
            count;
    }
    for (Column& column : profile.columns) {
        column.unfiltered = totals[{column.event, column.number, column.task}];
    }
}

void merge_columns(Profile& profile) {
    if (std::exchange(profile.axis, Axis::event) == Axis::event) {
        return;
    }
    const Column& first = profile.columns.front();
    profile.columns = {{.event = first.event,
                        .total = profile.total(),
                        .merges_masks = first.merges_masks,
                        .unfiltered = profile.unfiltered[first.event]}};
    for (Entry& entry : profile.entries) {
        entry.column = 0;
    }
    sum_entries(profile);
}

}  // namespace op
