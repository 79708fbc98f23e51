#include "pp/query/tally.h"

namespace op {
namespace {

constexpr std::size_t most_slots = 120;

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

    void add(const SampleBlock& block, std::uint32_t recording) {
        ImageTally& counts = tally_.images[number_of(block.image)];
        tally_.sampled_images[number_of(block.image)] = true;
        const std::uint32_t slot = tally_.timeline.slot_of(recording, block.window_start);
        const bool event_kept = selection_->keeps_event(recording, block.event);
        for (const SampleRow& row : block.rows) {
            tally_.samples_read += row.samples;
            tally_.sampled_contexts[number_of(row.context)] = true;
            std::erase(tally_.idle_cpus, row.cpu);
            if (!event_kept || row.samples == 0 || !selection_->keeps_cpu(row.cpu)) {
                continue;
            }
            const auto [verdict, application] = selection_->file(row.context, block.image);
            if (verdict == Selection::Verdict::kept) {
                const FileOffset offset = by_offset_ ? row.offset : FileOffset{};
                const OwnerId owner = owner_of(row, application);
                const auto weight = static_cast<double>(row.weight);
                const Count count{row.samples, row.weight,
                                  weight * weight / static_cast<double>(row.samples)};
                counts[{offset, owner, block.event}] += count;
                if (by_stack_) {
                    tally_.stacks[{offset, block.image, row.stack, row.context, owner, block.event, recording,
                                   slot}] += count;
                }
            } else if (verdict == Selection::Verdict::filed_elsewhere) {
                tally_.samples_filed_elsewhere += row.samples;
            }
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

    Tally finish() { return std::move(tally_); }

private:
    /// The owner of a context's last row, which its next row nearly always shares.
    struct Recent {
        Owner owner;
        OwnerId id{};
    };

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
