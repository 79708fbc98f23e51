#include "pp/push/batch.h"

#include "pp/fleet/window_accounts.h"
#include "pp/push/frame_namer.h"
#include "pp/waits/idle_waits.h"

#include <numeric>
#include <ranges>

namespace op::fleet {
namespace {

/// What a stored row is a count of, in the session's ids.
struct StoredStack {
    FileOffset offset;
    ImageId image{};
    StackId stack{};
    ContextId context{};
    CauseId cause{};
    std::uint32_t event = 0;
    std::uint32_t is_late_wake = 0;

    friend bool operator==(const StoredStack&, const StoredStack&) = default;
};

struct StoredCount {
    std::uint32_t window = 0;  ///< An index into the recording's.
    std::uint32_t stack = 0;
    EventSum sum;
};

/// In the order that compresses best.
struct FunctionIds {
    Id cgroup = 0;
    Id context = 0;
    Id function = 0;

    friend auto operator<=>(const FunctionIds&, const FunctionIds&) = default;
};

struct SentIds : FunctionIds {
    Id stack = 0;

    friend auto operator<=>(const SentIds&, const SentIds&) = default;
};

using IdleStacks = std::set<std::tuple<TaskId, StackId, CauseId>>;

/// It takes the tasks to tell, so it cannot be left to a report on the fleet. Two readings give the same ids.
IdleStacks find_idle_stacks(const OpenOptions& options) {
    const Query query{.allows_empty = true,
                      .depth = Depth::functions,
                      .stacks = StackQuery{.causes = true, .detail = {.thread = true}},
                      .separated = Separated::merged,
                      .count_tasks = true};
    const Profile profile = OpenSession({}, options).query(query);
    const IdleWaits idle(profile);
    IdleStacks stacks;
    for (const auto* entries : {&profile.waits.entries, &profile.waits.late_wakes}) {
        for (const WaitEntry& entry : *entries) {
            if (idle.includes(entry)) {
                stacks.emplace(entry.task, entry.stored_stack, entry.cause);
            }
        }
    }
    return stacks;
}

void add_to(EventSum& sum, const EventSum& more) {
    sum = {sum.samples + more.samples, sum.weight + more.weight};
}

/// A count that is too large takes several elements.
void append_count(CountArrays& arrays, const FunctionIds& ids, EventSum sum) {
    do {
        const auto count = static_cast<std::uint32_t>(std::min<std::uint64_t>(sum.samples, UINT32_MAX));
        const std::uint64_t weight = count == sum.samples ? sum.weight : sum.weight / sum.samples * count;
        arrays.functions.push_back(ids.function);
        arrays.contexts.push_back(ids.context);
        arrays.cgroups.push_back(ids.cgroup);
        arrays.counts.push_back(count);
        arrays.weights.push_back(weight);
        sum = {sum.samples - count, sum.weight - weight};
    } while (sum.samples != 0);
}

template <class Row>
std::vector<Row> take_rows(std::map<Id, Row>& by_id) {
    std::vector<Row> rows;
    rows.reserve(by_id.size());
    std::ranges::move(std::views::values(by_id), std::back_inserter(rows));
    return rows;
}

class BatchBuilder {
public:
    BatchBuilder(const PushedRecording& recording, const PushPlan& plan, const OpenOptions& options)
        : recording_(&recording),
          plan_(&plan),
          idle_(has_waits(recording.description) ? find_idle_stacks(options) : IdleStacks{}),
          reader_(options.source({}),
                  {.choose_spans = options.choose_spans, .keeps_recording = options.keeps_recording}),
          session_(&reader_.session()),
          namer_(*session_),
          missing_before_(missing_samples()) {
        const auto add = std::bind_front(&BatchBuilder::add_block, this);
        reader_.read_samples(add, add);
        std::ranges::stable_sort(counts_, {}, &StoredCount::window);
    }

    [[nodiscard]] bool awaits_images() const { return namer_.awaits_images(); }

    Batch build(ImageCache& images) {
        namer_.name_all(images);
        for (const StoredStack& stored : stored_) {
            ids_.push_back(name(stored));
        }
        Batch batch{take_rows(cgroups_), take_rows(contexts_), take_rows(namer_.image_rows()),
                    take_rows(namer_.rows()), take_rows(stacks_)};
        // Similar stacks compress better side by side.
        std::ranges::sort(batch.stacks, {},
                          [](const StackRow& row) { return std::tie(row.context, row.callers); });
        std::ranges::sort(batch.frames, {},
                          [](const FrameRow& row) { return std::tie(row.image, row.own.address); });
        for (const PlannedMinute& planned : plan_->minutes) {
            batch.minutes.push_back(row_of(planned));
        }
        return batch;
    }

private:
    [[nodiscard]] std::uint64_t missing_samples() const { return session_->counted(counter_group::missing); }

    void add_block(const SampleBlock& block, std::uint32_t /*recording*/) {
        const std::vector<LocalWindow>& windows = recording_->windows;
        const auto begun =
            std::ranges::upper_bound(windows, block.window_start, {}, &Window::start) - windows.begin();
        const auto window = static_cast<std::uint32_t>(std::max<std::ptrdiff_t>(begun, 1) - 1);
        if ((!block.has_samples() && block.kind != BlockKind::late_wakes) ||
            window < plan_->minutes.front().first || window >= plan_->minutes.back().limit) {
            return;
        }
        const std::vector<std::uint32_t>& events = session_->recordings.front().event_indexes;
        const auto event =
            static_cast<std::uint32_t>(std::ranges::find(events, block.event) - events.begin());
        for (const SampleRow& row : block.rows) {
            const StoredStack stored{row.offset,
                                     block.image,
                                     row.stack,
                                     row.context,
                                     row.cause,
                                     event,
                                     block.has_samples() ? 0U : 1U};
            const auto [index, is_new] = indexes_.try_emplace(stored, stored_.size());
            if (is_new) {
                stored_.push_back(stored);
                namer_.note(block.image, row.offset);
                for (const StackId stack :
                     {row.stack, session_->causes[row.cause].stack, session_->causes[row.cause].site}) {
                    namer_.note(stack);
                }
            }
            counts_.push_back({window, index->second, {row.samples, row.weight}});
        }
    }

    SentIds name(const StoredStack& stored) {
        const Context& context = session_->contexts[stored.context];
        const EventInfo& event = recording_->description.events.at(stored.event);
        const Id sampled = add_row(contexts_, {.program = context.executable,
                                               .thread = context.comm,
                                               .event = event.name,
                                               .unit_mask = event.unit_mask,
                                               .period = event.count,
                                               .has_callers = has_stacks(recording_->description)});
        StackRow row{{.context = sampled, .frame = namer_.frame_at(stored.image, stored.offset)}};
        row.callers = namer_.frames_of(stored.stack);
        if (stored.cause != CauseId::none) {
            const WaitCause& cause = session_->causes[stored.cause];
            row.reason = name_of(cause.reason);
            row.is_idle = idle_.contains({context.task, stored.stack, stored.cause});
            row.waker = name_of(cause.waker);
            row.waker_thread =
                cause.context != ContextId::none ? session_->contexts[cause.context].comm : cause.outsider;
            row.waker_stack = namer_.frames_of(cause.stack);
            row.waker_site = namer_.frames_of(cause.site);
        }
        return {{add_row(cgroups_, {.path = context.cgroup}), sampled,
                 namer_.function_at(stored.image, stored.offset)},
                add_row(stacks_, std::move(row))};
    }

    MinuteRow row_of(const PlannedMinute& planned) {
        MinuteRow row{static_cast<const MinuteHead&>(planned)};
        std::vector<NamedAccounts> accounts;
        if (planned.unsent != 0) {  // The gap is a window of its own, so that a span within it is told.
            row.window_starts.push_back(planned.start);
            row.window_ends.push_back(recording_->windows[planned.first].start_wall_time);
            accounts.push_back({{unsent_account, planned.unsent}});
        }
        std::map<FunctionIds, EventSum> functions;
        for (std::size_t index = planned.first; index < planned.limit; ++index) {
            const Window& window = recording_->windows[index];
            row.window_starts.push_back(window.start_wall_time);
            row.window_ends.push_back(window.start_wall_time + window.length);
            accounts.push_back(name_accounts(window, add_counts(index, row, functions)));
        }
        if (&planned == plan_->minutes.data() && missing_samples() > missing_before_) {
            accounts.back()[std::string(counter_group::missing) + "samples"] +=
                missing_samples() - missing_before_;
        }
        for (const auto& [ids, sum] : functions) {
            append_count(row.functions, ids, sum);
        }
        add_accounts(accounts, row);
        for (const Warning& warning : session_->warnings) {
            row.warning_codes.push_back(warning.code);
            row.warning_messages.push_back(warning.message);
        }
        return row;
    }

    /// For the window that was added to the row last. Returns its sums by event.
    std::vector<EventSum> add_counts(std::size_t window, MinuteRow& row,
                                     std::map<FunctionIds, EventSum>& functions) const {
        std::vector<EventSum> sampled(recording_->description.events.size());
        std::map<std::pair<bool, SentIds>, EventSum> sums;
        for (const StoredCount& count : std::ranges::equal_range(counts_, window, {}, &StoredCount::window)) {
            const StoredStack& stored = stored_[count.stack];
            const SentIds& ids = ids_[count.stack];
            add_to(sums[{stored.is_late_wake != 0, ids}], count.sum);
            if (stored.is_late_wake == 0) {
                add_to(functions[ids], count.sum);
                add_to(sampled[stored.event], count.sum);
            }
        }
        for (const auto& [key, sum] : sums) {
            const auto& [is_late_wake, ids] = key;
            TimedCountArrays& arrays = is_late_wake ? row.late_wakes : row.samples;
            append_count(arrays, ids, sum);
            arrays.stacks.resize(arrays.counts.size(), ids.stack);
            arrays.windows.resize(arrays.counts.size(), static_cast<std::uint16_t>(row.window_starts.size()));
            arrays.times.resize(arrays.counts.size(), time_at(row.window_starts.back()));
        }
        return sampled;
    }

    static void add_accounts(const std::vector<NamedAccounts>& accounts, MinuteRow& row) {
        std::map<std::string, std::vector<std::uint64_t>> by_name;
        for (std::size_t window = 0; window < accounts.size(); ++window) {
            for (const auto& [name, value] : accounts[window]) {
                by_name.try_emplace(name, accounts.size()).first->second[window] = value;
            }
        }
        for (auto& [name, values] : by_name) {
            row.account_names.push_back(name);
            row.account_totals.push_back(std::reduce(values.begin(), values.end()));
            row.accounts_by_window.push_back(std::move(values));
        }
    }

    const PushedRecording* recording_;
    const PushPlan* plan_;
    IdleStacks idle_;
    SessionReader reader_;
    const Session* session_;
    FrameNamer namer_;
    std::uint64_t missing_before_;  ///< What the windows themselves say. Reading the rows can find more.

    HashMap<StoredStack, std::uint32_t> indexes_;
    std::vector<StoredStack> stored_;
    std::vector<SentIds> ids_;  ///< By the same index.
    std::vector<StoredCount> counts_;
    std::map<Id, CgroupRow> cgroups_;
    std::map<Id, ContextRow> contexts_;
    std::map<Id, StackRow> stacks_;
};

}  // namespace

std::optional<Batch> read_batch(const LocalSession& session, const PushedRecording& recording,
                                const PushPlan& plan, ImageCache& images, bool may_wait) {
    BatchBuilder builder(
        recording, plan,
        session.options_for(recording, plan.minutes.front().first, plan.minutes.back().limit));
    return may_wait && builder.awaits_images() ? std::nullopt : std::optional(builder.build(images));
}

}  // namespace op::fleet
