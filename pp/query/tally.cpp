#include "pp/query/tally.h"

#include "pp/profile/family.h"

#include <map>
#include <span>

namespace op {
namespace {

using Rows = std::span<const SampleRow>;

Count sum_of(Rows rows) {
    Count sum;
    for (const SampleRow& row : rows) {
        if (row.samples != 0) {
            sum += Count::of_row(row.samples, row.weight);
        }
    }
    return sum;
}

template <class Key, class KeyOf>
void add_rows(OrderedMap<Key, Count>& sums, Rows rows, KeyOf key_of) {
    for (const SampleRow& row : rows) {
        if (row.samples != 0) {
            sums[key_of(row)] += Count::of_row(row.samples, row.weight);
        }
    }
}

/// A sample file has all the rows of an image, so an image's sums are packed when the next image begins. An
/// image that appears again, as in a second session, keeps its hash map until the end.
class Sums {
public:
    explicit Sums(Tally& tally) : tally_(&tally) {}

    void switch_to(ImageId image) {
        constexpr std::size_t min_stacks_to_pack = 16384;
        if (image == image_) {
            return;
        }
        pack(current_image_, tally_->images[number_of(std::exchange(image_, image))]);
        if (stacks_.size() >= min_stacks_to_pack) {
            pack(stacks_, tally_->stacks);
        }
        const ImageTally earlier = std::exchange(tally_->images[number_of(image)], {});
        places_ = earlier.size() != 0 || repeated_images_.contains(image) ? &repeated_images_[image]
                                                                          : &current_image_;
        earlier.for_each([&](const TallyKey& key, const Count& count) { (*places_)[key] += count; });
    }

    /// The sums of the image that was switched to.
    OrderedMap<TallyKey, Count>& places() { return *places_; }
    OrderedMap<StackTallyKey, Count>& stacks() { return stacks_; }

    void finish() {
        pack(current_image_, tally_->images[number_of(image_)]);
        for (auto& [image, sums] : repeated_images_) {
            pack(sums, tally_->images[number_of(image)]);
        }
        pack(stacks_, tally_->stacks);
    }

private:
    template <class Key>
    static void pack(OrderedMap<Key, Count>& sums, PackedCounts<Key>& packed) {
        packed.append(sums);
        sums.clear();
    }

    Tally* tally_;
    ImageId image_{};
    OrderedMap<TallyKey, Count> current_image_;
    std::map<ImageId, OrderedMap<TallyKey, Count>> repeated_images_;
    OrderedMap<TallyKey, Count>* places_ = &current_image_;
    OrderedMap<StackTallyKey, Count> stacks_;
};

class TallyBuilder {
public:
    TallyBuilder(const Session& session, const Selection& selection, const Grouping& detail,
                 const Query& query, TextTable& texts)
        : session_(&session),
          selection_(&selection),
          by_cpu_(detail.cpu),
          by_repeat_(detail.repeat),
          by_offset_(query.depth != Depth::images),
          by_stack_(query.stacks.has_value()),
          by_cause_(query.stacks && query.stacks->causes),
          by_class_(query.global_percent),
          chosen_events_(session.events.size()) {
        tally_.idle_cpus = query.specification.cpus;
        for (std::uint32_t recording = 0; recording < session.recordings.size(); ++recording) {
            hosts_.push_back(detail.host ? texts.add(session.recordings[recording].host) : TextId::none);
            for (const std::uint32_t event : session.recordings[recording].event_indexes) {
                chosen_events_[event] = chosen_events_[event] || selection.keeps_event(recording, event);
            }
        }
        if (query.stacks && query.stacks->timeline) {
            tally_.timeline = Timeline(session, max_time_slots);
        }
        tally_.task_times.resize(query.count_tasks ? session.tasks.id_limit() : 0);
        tally_.images.resize(session.images.id_limit());
        tally_.matching_recordings.resize(session.recordings.size());
        tally_.sampled_images.resize(session.images.id_limit());
        tally_.sampled_contexts.resize(session.contexts.id_limit());
        std::map<std::pair<std::string_view, std::string_view>, ContextId> by_names;
        for (const Context& context : session.contexts) {
            const Owner owner{.process = session.tasks[context.task].process,
                              .task = context.task,
                              .cgroup = detail.cgroup ? texts.add(context.cgroup) : TextId::none};
            recent_.add(
                {coarsen(owner, detail),
                 {},
                 by_stack_
                     ? by_names.try_emplace({context.executable, context.comm}, context.id).first->second
                     : context.id});
        }
    }

    /// Rows are sorted, so their owner is worked out once for each run of one context and CPU.
    void add(const SampleBlock& block, std::uint32_t recording) {
        tally_.sampled_images[number_of(block.image)] = true;
        add_unfiltered(block);
        sums_.switch_to(block.image);
        for (Rows rest = block.rows; !rest.empty();) {
            const SampleRow& first = rest.front();
            std::size_t length = 0;
            std::uint64_t samples = 0;
            for (; length < rest.size() && rest[length].context == first.context &&
                   rest[length].cpu == first.cpu;
                 ++length) {
                samples += rest[length].samples;
            }
            add_run(block, recording, rest.first(length), samples);
            rest = rest.subspan(length);
        }
    }

    /// An arc is kept if a sample in its callee would be, and a late wake if its wait would be.
    void add_arcs_or_wakes(const SampleBlock& block, std::uint32_t recording) {
        auto& sums = block.kind == BlockKind::arcs ? tally_.arcs : tally_.late_wakes;
        for (const SampleRow& row : block.rows) {
            const auto [verdict, application] = selection_->file(row.context, block.image);
            if (selection_->keeps_event(recording, block.event) && selection_->keeps_cpu(row.cpu) &&
                verdict == Selection::Verdict::kept) {
                sums[{row.offset, block.image, row.stack, recent_[row.context].same_names,
                      owner_of(row, application, recording), block.event, recording, 0, row.cause}] +=
                    {row.samples, row.weight};
            }
        }
    }

    void add_awaited(const SampleBlock& block) {
        tally_.awaited.resize(session_->tasks.id_limit());
        for (const SampleRow& row : block.rows) {
            if (session_->causes[row.cause].context != ContextId::none) {
                tally_.awaited[number_of(awaited_task(*session_, row.cause))] += row.weight;
            }
        }
    }

    void add_spans(const SampleBlock& block, std::uint32_t recording) {
        for (const SampleRow& row : block.rows) {
            const Nanoseconds end = row.offset.value;
            tally_.spans.emplace_back(Span{.recording = recording,
                                           .task = session_->contexts[row.context].task,
                                           .start = end - std::min(end, row.weight),
                                           .end = end,
                                           .cause = row.cause,
                                           .is_exact = row.samples != 0},
                                      row.stack);
        }
    }

    void add_task_times(const SampleBlock& block) {
        for (const SampleRow& row : block.rows) {
            if (row.offset.value < task_states.size()) {
                TaskTimes& times = tally_.task_times[number_of(session_->contexts[row.context].task)];
                times[task_states.at(row.offset.value)] += row.weight;
            }
        }
    }

    Tally finish() {
        sums_.finish();
        return std::move(tally_);
    }

private:
    /// The owner of a context's last row, which its next row nearly always shares.
    struct Recent {
        Owner owner;
        OwnerId id{};
        ContextId same_names{};
    };

    void add_unfiltered(const SampleBlock& block) {
        if (!chosen_events_[block.event]) {
            return;
        }
        Count sum;
        for (const SampleRow& row : block.rows) {
            if (by_class_) {
                const Owner& owner = recent_[row.context].owner;
                tally_.unfiltered[{block.event, owner.process, owner.task, by_cpu_ ? row.cpu : no_cpu}] +=
                    {row.samples, row.weight};
            } else {
                sum += {row.samples, row.weight};
            }
        }
        tally_.unfiltered[{block.event}] += sum;
    }

    void add_run(const SampleBlock& block, std::uint32_t recording, Rows rows, std::uint64_t samples) {
        const SampleRow& first = rows.front();
        tally_.samples_read += samples;
        tally_.sampled_contexts[number_of(first.context)] = true;
        std::erase(tally_.idle_cpus, first.cpu);
        if (samples == 0 || !selection_->keeps_event(recording, block.event) ||
            !selection_->keeps_cpu(first.cpu)) {
            return;
        }
        const auto [verdict, application] = selection_->file(first.context, block.image);
        if (verdict != Selection::Verdict::kept) {
            tally_.samples_filed_elsewhere += verdict == Selection::Verdict::filed_elsewhere ? samples : 0;
            return;
        }
        tally_.matching_recordings[recording] = true;
        const OwnerId owner = owner_of(first, application, recording);
        if (!by_offset_) {
            sums_.places()[{{}, owner, block.event}] += sum_of(rows);
        } else if (!by_stack_ || session_->images[block.image].kind == ImageKind::anonymous) {
            add_rows(sums_.places(), rows,
                     [&](const SampleRow& row) { return TallyKey{row.offset, owner, block.event}; });
        }
        if (by_stack_) {
            const std::uint32_t slot = tally_.timeline.slot_of(recording, block.window_start);
            add_rows(sums_.stacks(), rows, [&](const SampleRow& row) {
                return StackTallyKey{by_offset_ ? row.offset : FileOffset{},
                                     block.image,
                                     row.stack,
                                     recent_[row.context].same_names,
                                     owner,
                                     block.event,
                                     recording,
                                     slot,
                                     by_cause_ ? row.cause : std::min(row.cause, CauseId{1})};
            });
        }
    }

    OwnerId owner_of(const SampleRow& row, TextId application, std::uint32_t recording) {
        auto& [owner, id, same_names] = recent_[row.context];
        const std::uint32_t cpu = by_cpu_ ? row.cpu : no_cpu;
        const std::uint32_t repeat = by_repeat_ && session_->recordings[recording].is_repeat ? recording : 0;
        if (id == OwnerId::none || owner.application != application || owner.cpu != cpu ||
            owner.recording != repeat || owner.host != hosts_[recording]) {
            owner.host = hosts_[recording];
            owner.application = application;
            owner.cpu = cpu;
            owner.recording = repeat;
            id = index_(owner);
        }
        return id;
    }

    const Session* session_;
    const Selection* selection_;
    bool by_cpu_;
    bool by_repeat_;
    bool by_offset_;
    bool by_stack_;
    bool by_cause_;
    bool by_class_;  ///< Otherwise unfiltered totals are needed only by event.
    std::vector<bool> chosen_events_;
    std::vector<TextId> hosts_;  ///< By recording.
    Tally tally_;
    OwnerIndex index_{tally_.owners};
    IdTable<ContextId, Recent> recent_;
    Sums sums_{tally_};
};

}  // namespace

Owner coarsen(const Owner& owner, const Grouping& detail) {
    return {.application = owner.application,
            .process = detail.process ? owner.process : TaskId::none,
            .task = detail.thread ? owner.task : TaskId::none,
            .cgroup = detail.cgroup ? owner.cgroup : TextId::none,
            .host = detail.host ? owner.host : TextId::none,
            .cpu = detail.cpu ? owner.cpu : no_cpu,
            .recording = detail.repeat ? owner.recording : 0};
}

Tally tally_samples(SessionReader& reader, const Selection& selection, const Grouping& detail,
                    const Query& query, TextTable& texts) {
    TallyBuilder builder(reader.session(), selection, detail, query, texts);
    const StackQuery stacks = query.stacks.value_or(StackQuery{});
    const auto add = [&](const SampleBlock& block, std::uint32_t recording) {
        if (stacks.causes && (block.kind == BlockKind::samples || block.kind == BlockKind::late_wakes)) {
            builder.add_awaited(block);
        }
        if (block.kind == (query.latency ? BlockKind::latency : BlockKind::samples)) {
            builder.add(block, recording);
        } else if ((block.kind == BlockKind::arcs && query.has_only_real_frames()) ||
                   (block.kind == BlockKind::late_wakes && stacks.causes)) {
            builder.add_arcs_or_wakes(block, recording);
        } else if (block.kind == BlockKind::spans && stacks.spans) {
            builder.add_spans(block, recording);
        } else if (block.kind == BlockKind::task_times && query.count_tasks) {
            builder.add_task_times(block);
        }
    };
    reader.read_samples(add, add);
    return builder.finish();
}

}  // namespace op
