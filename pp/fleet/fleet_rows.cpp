#include "pp/fleet/fleet_rows.h"

#include "libop/session/accounts.h"
#include "libop/session/wall_span.h"
#include "pp/select/task_selection.h"

namespace op::fleet {
namespace {

auto event_key(const Recording& recording, const EventInfo& event) {
    return std::tuple(event.name, event.unit_mask, event.count, has_stacks(recording));
}

auto event_key(const StackRow& stack) {
    return std::tuple(stack.event, stack.unit_mask, stack.period, stack.has_callers);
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
    const Counted counted = query_->stacks || query_->inlines ? Counted::stacks : Counted::functions;
    keys_ = {.source = query_->group_by.host, .cgroup = query_->group_by.cgroup};
    if (accounts_of(session_->recordings).stored <= max_sums) {  // There cannot be more sums than samples.
        keys_.source |= wanted.detail.host;
        keys_.cgroup |= wanted.detail.cgroup;
        keys_ = wanted.timeline ? with_slots(keys_, max_time_slots) : keys_;
        return sums_->stacks(counted, keys_);
    }
    facts_->has_all_detail = false;
    if ((wanted.detail.host && !keys_.source) || (wanted.detail.cgroup && !keys_.cgroup)) {
        session_->warn(
            {"no-labels", fmt::format("with more than {} samples, only what --group-by names is a label; "
                                      "the samples are summed over other hosts and cgroups",
                                      max_sums)});
    }
    std::vector<StackSum> sums = sums_->stacks(counted, keys_);
    if (!wanted.timeline) {
        return sums;
    }
    const std::size_t slots = std::clamp<std::size_t>(max_sums / (sums.size() + 1), 1, max_time_slots);
    keys_ = with_slots(keys_, slots);
    return slots > 1 ? sums_->stacks(counted, keys_) : sums;
}

void FleetRows::fetch_names(const std::vector<StackSum>& sums, const std::vector<StackSum>& wakes) {
    const auto list_of = [](const HashSet<Id>& ids) { return std::vector<Id>(ids.begin(), ids.end()); };
    HashSet<Id> stacks;
    HashSet<Id> cgroups;
    for (const auto* list : {&sums, &wakes}) {
        for (const StackSum& sum : *list) {
            stacks.insert(sum.stack);
            cgroups.insert(sum.cgroup);
        }
    }
    cgroups.erase(0);
    for (CgroupRow& row : sums_->names<CgroupRow>(list_of(cgroups))) {
        cgroups_[row.id] = std::move(row.path);
    }
    if (query_->stacks) {
        stacks_ = sums_->names<StackRow>(list_of(stacks));
    } else {
        for (StackHead& head : sums_->names<StackHead>(list_of(stacks))) {
            stacks_.push_back({std::move(head)});
        }
    }
    std::ranges::sort(stacks_, {}, &StackRow::id);

    HashSet<Id> frames;
    for (const StackRow& stack : stacks_) {
        frames.insert(stack.frame);
        for (const std::vector<Id>* list : {&stack.callers, &stack.waker_stack, &stack.waker_site}) {
            std::ranges::for_each(*list, [&](Id frame) { frames.insert(frame); });
        }
    }
    std::vector<FrameRow> rows = sums_->names<FrameRow>(list_of(frames));
    std::ranges::sort(rows, {},
                      [](const FrameRow& row) { return std::tie(row.image, row.own.address, row.id); });
    std::ranges::for_each(rows, [&](const FrameRow& row) { names_.add(row); });
}

std::optional<FleetRows::Column> FleetRows::column_of(const StackSum& sum, const StackRow& stack) const {
    if (!keys_.source) {
        const auto first = first_columns_.find(event_key(stack));
        return first != first_columns_.end() ? std::optional(first->second) : std::nullopt;
    }
    if (const auto index = recordings_.find(sum.source); index != recordings_.end()) {
        const Recording& recording = session_->recordings[index->second];
        for (std::uint32_t event = 0; event < recording.events.size(); ++event) {
            if (event_key(recording, recording.events[event]) == event_key(stack)) {
                return Column{index->second, event};
            }
        }
    }
    return std::nullopt;
}

void FleetRows::add_rows(const std::vector<StackSum>& sums, BlockKind kind) {
    std::vector<std::optional<SampleRow>> named(stacks_.size());
    std::uint64_t nameless = 0;
    for (const StackSum& sum : sums) {
        const auto stack = std::ranges::lower_bound(stacks_, sum.stack, {}, &StackRow::id);
        if (stack == stacks_.end() || stack->id != sum.stack) {
            nameless += sum.sum.samples;
            continue;
        }
        const std::optional<Column> column = column_of(sum, *stack);
        if (!column) {  // Its recording was first sent after the accounts were read.
            continue;
        }
        const FleetNames::Site site = names_.site_of(stack->frame);
        std::optional<SampleRow>& known = named[static_cast<std::size_t>(stack - stacks_.begin())];
        if (!known) {
            known = {.stack = names_.stack_of(stack->callers),
                     .offset = site.offset,
                     .cause = names_.cause_of(*stack)};
        }
        const Nanoseconds time = facts_->time.from + sum.slot * facts_->slot_length;
        SampleRow& row = blocks_[{site.image, *column, time, kind}].emplace_back(*known);
        row.context = names_.context_of(stack->program, stack->thread,
                                        keys_.cgroup ? cgroups_[sum.cgroup] : any_chosen_cgroup_);
        row.samples = sum.sum.samples;
        row.weight = sum.sum.weight;
        if (kind == BlockKind::samples && !any_chosen_cgroup_.empty()) {
            EventSum& rest = unplaced_[first_columns_[event_key(*stack)]];
            rest = {rest.samples - std::min(rest.samples, row.samples),
                    rest.weight - std::min(rest.weight, row.weight)};
        }
    }
    if (nameless != 0 && kind == BlockKind::samples) {
        session_->warn(
            {"missing-samples",
             fmt::format("{} samples are left out, as the fleet has lost their stacks", nameless)});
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
