#include "pp/query/tally.h"

#include <future>
#include <span>

namespace op {
namespace {

constexpr std::size_t most_slots = 120;

using Rows = std::span<const SampleRow>;

Count count_of(const SampleRow& row) {
    const auto weight = static_cast<double>(row.weight);
    return {row.samples, row.weight, weight * weight / static_cast<double>(row.samples)};
}

void add_rows(Count& total, Rows rows) {
    Count sum = total;
    for (const SampleRow& row : rows) {
        if (row.samples != 0) {
            sum += count_of(row);
        }
    }
    total = sum;
}

template <class Key, class KeyOf>
void list_rows(std::vector<std::pair<Key, Count>>& list, Rows rows, KeyOf key_of) {
    for (const SampleRow& row : rows) {
        if (row.samples != 0) {
            list.emplace_back(key_of(row), count_of(row));
        }
    }
}

/// Rows on their way into the tally's hash maps, which one thread fills while another lists the next rows.
struct Additions {
    std::vector<std::pair<TallyKey, Count>> places;
    std::vector<std::pair<ImageId, std::size_t>> ends;  ///< Where each image's part of `places` ends.
    std::vector<std::pair<StackTallyKey, Count>> stacks;

    void end_block(ImageId image) {
        if (places.size() != (ends.empty() ? 0 : ends.back().second)) {
            if (ends.empty() || ends.back().first != image) {
                ends.emplace_back(image, 0);
            }
            ends.back().second = places.size();
        }
    }

    [[nodiscard]] bool is_full() const { return places.size() + stacks.size() >= 65536; }

    void move_to(Tally& tally) {
        std::size_t start = 0;
        for (const auto& [image, end] : ends) {
            tally.images[number_of(image)].add_all(std::span(places).subspan(start, end - start));
            start = end;
        }
        tally.stacks.add_all(stacks);
        places.clear();
        ends.clear();
        stacks.clear();
    }
};

class Tallier {
public:
    Tallier(const Session& session, const Selection& selection, const Grouping& detail, const Query& query,
            TextTable& texts)
        : selection_(&selection),
          by_cpu_(detail.cpu),
          by_offset_(query.depth != Depth::images),
          by_stack_(query.stacks != Stacks::none) {
        tally_.idle_cpus = query.specification.cpus;
        if (query.stacks_by_task_and_time) {
            tally_.timeline = Timeline(session, most_slots);
        }
        tally_.images.resize(session.images.id_limit());
        tally_.sampled_images.resize(session.images.id_limit());
        tally_.sampled_contexts.resize(session.contexts.id_limit());
        for (const Context& context : session.contexts) {
            const Owner owner{.process = session.tasks[context.task].process,
                              .task = context.task,
                              .cgroup = detail.cgroup ? texts.add(context.cgroup) : TextId::none};
            recent_.add({coarsen(owner, detail)});
        }
    }

    /// Rows come sorted, so whose they are is decided once for each run of one context and CPU.
    void add(const SampleBlock& block, std::uint32_t recording) {
        tally_.sampled_images[number_of(block.image)] = true;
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
        listed_.end_block(block.image);
        if (listed_.is_full()) {
            wait_for_adding();
            std::swap(listed_, handed_over_);
            // Where no thread is to be had, this is deferred.
            adding_ = std::async([this] { handed_over_.move_to(tally_); });
        }
    }

    /// An arc is kept if a sample in its callee would be.
    void add_arcs(const SampleBlock& block, std::uint32_t recording) {
        for (const SampleRow& row : block.rows) {
            const auto [verdict, application] = selection_->file(row.context, block.image);
            if (selection_->keeps_event(recording, block.event) && selection_->keeps_cpu(row.cpu) &&
                verdict == Selection::Verdict::kept) {
                tally_.arcs[{row.offset, block.image, row.stack, row.context, owner_of(row, application),
                             block.event, recording}] += {row.samples, row.weight};
            }
        }
    }

    Tally finish() {
        wait_for_adding();
        listed_.move_to(tally_);
        return std::move(tally_);
    }

private:
    /// The owner of a context's last row, which its next row nearly always shares.
    struct Recent {
        Owner owner;
        OwnerId id{};
    };

    void wait_for_adding() {
        if (adding_.valid()) {
            adding_.get();
        }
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
        const OwnerId owner = owner_of(first, application);
        if (by_offset_) {
            list_rows(listed_.places, rows,
                      [&](const SampleRow& row) { return TallyKey{row.offset, owner, block.event}; });
        } else {
            add_rows(tally_.images[number_of(block.image)][{{}, owner, block.event}], rows);
        }
        if (by_stack_) {
            const std::uint32_t slot = tally_.timeline.slot_of(recording, block.window_start);
            list_rows(listed_.stacks, rows, [&](const SampleRow& row) {
                return StackTallyKey{by_offset_ ? row.offset : FileOffset{},
                                     block.image,
                                     row.stack,
                                     row.context,
                                     owner,
                                     block.event,
                                     recording,
                                     slot};
            });
        }
    }

    OwnerId owner_of(const SampleRow& row, TextId application) {
        auto& [owner, id] = recent_[row.context];
        const std::uint32_t cpu = by_cpu_ ? row.cpu : no_cpu;
        if (id == OwnerId::none || owner.application != application || owner.cpu != cpu) {
            owner.application = application;
            owner.cpu = cpu;
            id = index_(owner);
        }
        return id;
    }

    const Selection* selection_;
    bool by_cpu_;
    bool by_offset_;
    bool by_stack_;
    Tally tally_;
    OwnerIndex index_{tally_.owners};
    IdTable<ContextId, Recent> recent_;
    Additions listed_;
    Additions handed_over_;
    std::future<void> adding_;  // Last, so that it ends first.
};

}  // namespace

Owner coarsen(const Owner& owner, const Grouping& detail) {
    return {.application = owner.application,
            .process = detail.process ? owner.process : TaskId::none,
            .task = detail.thread ? owner.task : TaskId::none,
            .cgroup = detail.cgroup ? owner.cgroup : TextId::none,
            .cpu = detail.cpu ? owner.cpu : no_cpu};
}

Tally tally_samples(SessionReader& reader, const Selection& selection, const Grouping& detail,
                    const Query& query, TextTable& texts) {
    Tallier tallier(reader.session(), selection, detail, query, texts);
    reader.read_samples(
        [&](const SampleBlock& block, std::uint32_t recording) { tallier.add(block, recording); },
        [&](const SampleBlock& block, std::uint32_t recording) {
            if (query.stacks == Stacks::real_frames) {
                tallier.add_arcs(block, recording);
            }
        });
    return tallier.finish();
}

}  // namespace op
