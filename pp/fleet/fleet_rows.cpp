#include "pp/fleet/fleet_rows.h"

#include "libop/session/accounts.h"
#include "libop/session/wall_span.h"
#include "pp/query/selection.h"

namespace op::fleet {
namespace {

auto event_key(const Recording& recording, const EventInfo& event) {
    return std::tuple(event.name, event.unit_mask, event.count, has_stacks(recording));
}

auto event_key(const ContextRow& context) {
    return std::tuple(context.event, context.unit_mask, context.period, context.has_callers);
}

std::vector<Id> list_of(const HashSet<Id>& ids) {
    std::vector<Id> list;
    std::ranges::copy_if(ids, std::back_inserter(list), [](Id id) { return id != 0; });
    return list;
}

/// In an order that does not depend on the servers.
template <class Row>
void add_frames(std::vector<Row>& rows, FleetNames& names) {
    std::vector<std::pair<std::array<std::uint64_t, 3>, Row*>> sorted;
    sorted.reserve(rows.size());
    for (Row& row : rows) {
        sorted.push_back({{row.image, row.own.address, row.id}, &row});
    }
    std::ranges::sort(sorted);
    names.reserve_frames(rows.size());
    for (const auto& [key, row] : sorted) {
        names.add(FrameRow{std::move(*row)});
    }
}

}  // namespace

FleetRows::FleetRows(Session& session, const Query& query, FleetSums& sums,
                     std::map<Id, std::uint32_t> recordings)
    : session_(&session),
      query_(&query),
      sums_(&sums),
      recordings_(std::move(recordings)),
      names_(session),
      facts_(&*session.fleet) {  // NOLINT(bugprone-unchecked-optional-access): FleetNames sets it.
    for (std::uint32_t index = 0; index < session.recordings.size(); ++index) {
        const StoredRecording& recording = session.recordings[index];
        for (std::uint32_t event = 0; event < recording.events.size(); ++event) {
            const auto first =
                first_columns_.try_emplace(event_key(recording, recording.events[event]), index, event);
            unplaced_[first.first->second].samples += recording.sampled[event].samples;
            unplaced_[first.first->second].weight += recording.sampled[event].weight;
        }
    }
    if (choose_cgroups()) {
        const std::vector<StackSum> samples = fetch_sums();
        const std::vector<StackSum> wakes =
            query.stacks && query.stacks->causes
                ? sums.stacks(Counted::late_wakes, {keys_.source, keys_.cgroup})
                : std::vector<StackSum>{};
        fetch_names(samples, wakes);
        add_rows(samples, BlockKind::samples);
        add_rows(wakes, BlockKind::late_wakes);
        if (query.group_by.repeat && query.specification.filters_samples() && !keys_.source) {
            find_matching_recordings();
        }
    }
    if (!query.specification.cgroups.empty()) {
        add_other_cgroups();
    }
    if (names_.lacked_frames()) {
        session.warn(
            {"lost-entries", "the fleet has lost the names of some frames; they are shown as [unknown]"});
    }
}

bool FleetRows::choose_cgroups() {
    const std::vector<std::string>& words = query_->specification.cgroups;
    if (words.empty()) {
        return true;
    }
    std::vector<Id> chosen;
    for (const CgroupRow& row : sums_->names<CgroupRow>()) {
        if (std::ranges::any_of(words,
                                [&](const std::string& word) { return matches_cgroup(word, row.path); })) {
            chosen.push_back(row.id);
            any_chosen_cgroup_ = row.path;
            std::ignore =
                names_.context_of("", "", row.path);  // So that its word is seen to match something.
        }
    }
    sums_->choose_cgroups(chosen);
    return !chosen.empty();
}

SumKeys FleetRows::with_slots(SumKeys keys, std::size_t count) {
    WallSpan time{end_of_time, 0};
    for (const StoredRecording& recording : session_->recordings) {
        const WindowSpan& all = recording.windows.front();
        time = {std::min(time.from, all.start_wall_time / second * second),
                std::max(time.to, all.start_wall_time + all.length)};
    }
    keys.first_slot = time_at(time.from);
    keys.slot_seconds = static_cast<std::uint32_t>((time.to - time.from) / second / count + 1);
    facts_->time = time;
    facts_->slot_length = keys.slot_seconds * second;
    return keys;
}

std::vector<StackSum> FleetRows::fetch_sums() {
    const StackQuery wanted = query_->stacks.value_or(StackQuery{});
    keys_ = {.source = query_->group_by.host, .cgroup = query_->group_by.cgroup};
    if (accounts_of(session_->recordings).stored <= max_sums) {  // There cannot be more sums than samples.
        keys_.source |= wanted.detail.host;
        keys_.cgroup |= wanted.detail.cgroup;
        keys_ = wanted.timeline ? with_slots(keys_, max_time_slots) : keys_;
        return sums_->stacks(counted(), keys_);
    }
    facts_->has_all_detail = false;
    if ((wanted.detail.host && !keys_.source) || (wanted.detail.cgroup && !keys_.cgroup)) {
        session_->warn(
            {"no-labels", fmt::format("with more than {} samples, only what --group-by names is a label; "
                                      "the samples are summed over other hosts and cgroups",
                                      max_sums)});
    }
    std::vector<StackSum> sums = sums_->stacks(counted(), keys_);
    if (!wanted.timeline) {
        return sums;
    }
    const std::size_t slots = std::clamp<std::size_t>(max_sums / (sums.size() + 1), 1, max_time_slots);
    keys_ = with_slots(keys_, slots);
    return slots > 1 ? sums_->stacks(counted(), keys_) : sums;
}

void FleetRows::fetch_names(const std::vector<StackSum>& sums, const std::vector<StackSum>& wakes) {
    HashSet<Id> stacks;
    stacks.reserve(sums.size());
    HashSet<Id> cgroups;
    std::vector<StackHead> functions;
    for (const auto* list : {&sums, &wakes}) {
        for (const StackSum& sum : *list) {
            if (stacks.insert(sum.stack).second && sum.counted == Counted::functions) {
                functions.push_back(sum.function());
            }
            cgroups.insert(sum.cgroup);
        }
    }
    for (CgroupRow& row : sums_->names<CgroupRow>(list_of(cgroups))) {
        cgroups_[row.id] = std::move(row.path);
    }
    if (counted() == Counted::functions) {
        name_stacks(functions);
    } else if (query_->stacks) {
        // Their ids in the session must not depend on the servers.
        std::vector<StackRow> rows = sums_->names<StackRow>(list_of(stacks));
        std::ranges::sort(rows, {}, &StackRow::id);
        name_stacks(rows);
    } else {
        name_stacks(sums_->names<StackHead>(list_of(stacks)));
    }
}

template <class Row>
void FleetRows::name_stacks(const std::vector<Row>& rows) {
    HashSet<Id> contexts;
    HashSet<Id> frames;
    frames.reserve(rows.size());
    for (const Row& row : rows) {
        contexts.insert(row.context);
        frames.insert(row.frame);
        if constexpr (std::same_as<Row, StackRow>) {
            for (const std::vector<Id>* list : {&row.callers, &row.waker_stack, &row.waker_site}) {
                std::ranges::for_each(*list, [&](Id frame) { frames.insert(frame); });
            }
        }
    }
    for (ContextRow& row : sums_->names<ContextRow>(list_of(contexts))) {
        if (const auto first = first_columns_.find(event_key(row)); first != first_columns_.end()) {
            const Id id = row.id;
            contexts_[id] = {std::move(row), first->second};
        }
    }
    if (counted() == Counted::stacks) {
        name_frames(sums_->names<FrameRow>(list_of(frames)));
    } else {
        name_frames(sums_->names<FrameHead>(list_of(frames), "line = 0"));
    }

    stacks_.reserve(rows.size());
    for (const Row& row : rows) {
        if (const auto context = contexts_.find(row.context); context != contexts_.end()) {
            if constexpr (std::same_as<Row, StackRow>) {
                stacks_[row.id] = {&context->second, names_.site_of(row.frame), names_.stack_of(row.callers),
                                   names_.cause_of(row)};
            } else {
                stacks_[row.id] = {&context->second, names_.site_of(row.frame)};
            }
        }
    }
}

template <class Row>
void FleetRows::name_frames(std::vector<Row> rows) {
    HashSet<Id> ids;
    for (const Row& row : rows) {
        ids.insert(row.image);
    }
    std::vector<ImageRow> images = sums_->names<ImageRow>(list_of(ids));
    std::ranges::sort(images, {}, [](const ImageRow& image) { return std::tie(image.path, image.id); });
    for (const ImageRow& image : images) {
        names_.add(image);
    }
    add_frames(rows, names_);
}

std::optional<FleetRows::Column> FleetRows::column_of(const StackSum& sum,
                                                      const NamedContext& context) const {
    if (!keys_.source) {
        return context.first_column;
    }
    if (const auto index = recordings_.find(sum.source); index != recordings_.end()) {
        const Recording& recording = session_->recordings[index->second];
        for (std::uint32_t event = 0; event < recording.events.size(); ++event) {
            if (event_key(recording, recording.events[event]) == event_key(context.row)) {
                return Column{index->second, event};
            }
        }
    }
    return std::nullopt;
}

ContextId FleetRows::context_in(NamedContext& context, Id cgroup) {
    ContextId& id = context.by_cgroup[cgroup];
    if (id == ContextId::none) {
        id = names_.context_of(context.row.program, context.row.thread,
                               keys_.cgroup ? cgroups_[cgroup] : any_chosen_cgroup_);
    }
    return id;
}

void FleetRows::add_rows(const std::vector<StackSum>& sums, BlockKind kind) {
    std::uint64_t nameless = 0;
    for (const StackSum& sum : sums) {
        const auto found = stacks_.find(sum.stack);
        if (found == stacks_.end()) {
            nameless += sum.sum.samples;
            continue;
        }
        const NamedStack& stack = found->second;
        const std::optional<Column> column = column_of(sum, *stack.context);
        if (!column) {  // Its recording was first sent after the accounts were read.
            continue;
        }
        const Nanoseconds time = facts_->time.from + sum.slot * facts_->slot_length;
        blocks_[{stack.site.image, *column, time, kind}].push_back(
            {context_in(*stack.context, sum.cgroup), stack.callers, no_cpu, stack.site.offset,
             sum.sum.samples, sum.sum.weight, stack.cause});
        if (kind == BlockKind::samples && !any_chosen_cgroup_.empty()) {
            EventSum& rest = unplaced_[stack.context->first_column];
            rest = {rest.samples - std::min(rest.samples, sum.sum.samples),
                    rest.weight - std::min(rest.weight, sum.sum.weight)};
        }
    }
    if (nameless != 0 && kind == BlockKind::samples) {
        session_->warn({"missing-samples",
                        fmt::format("{} samples are left out, as the fleet has lost their stacks or contexts",
                                    nameless)});
    }
}

void FleetRows::find_matching_recordings() {
    std::vector<ContextId> contexts;
    contexts.reserve(stacks_.size());
    for (const auto& [id, stack] : stacks_) {
        contexts.push_back(context_in(*stack.context, 0));
    }
    TextTable paths;
    Query without_events = *query_;  // event:wall is not there yet.
    without_events.specification.events.clear();
    const Selection selection(without_events, query_->separation.value_or(session_->separation()), *session_,
                              paths);
    std::vector<Id> kept;
    for (auto context = contexts.begin(); const auto& [id, stack] : stacks_) {
        if (selection.file(*context++, stack.site.image).verdict == Selection::Verdict::kept) {
            kept.push_back(id);
        }
    }
    facts_->matching_recordings.resize(session_->recordings.size());
    for (const Id source : sums_->sources_with(counted(), kept)) {
        if (const auto index = recordings_.find(source); index != recordings_.end()) {
            facts_->matching_recordings[index->second] = true;
        }
    }
}

void FleetRows::add_other_cgroups() {
    for (const auto& [column, rest] : unplaced_) {
        if (rest.samples != 0) {
            blocks_[{ImageId::none, column, facts_->time.from}].push_back(
                {.context = names_.context_of("", "", ""), .samples = rest.samples, .weight = rest.weight});
        }
    }
}

void FleetRows::visit(const SessionReader::SampleVisitor& visit) {
    for (auto& [key, rows] : std::exchange(blocks_, {})) {
        const auto [recording, event] = key.column;
        std::ranges::sort(rows);  // A server's order varies.
        visit({key.image, session_->recordings[recording].event_indexes[event], key.time, facts_->slot_length,
               std::move(rows), key.kind},
              recording);
    }
}

}  // namespace op::fleet
