// Puts the records of all rings into time order.
//
// Even one ring is not in order, and a record can appear some time after its stamp. So records wait
// here until the caller is sure that nothing older can still turn up.
#pragma once

#include "daemon/tasks/resolved_change.h"

#include <span>

namespace op {

class RecordOrder {
public:
    /// Takes the samples out of `batch`. Returns how many records are older than what has been released.
    std::size_t add(RecordBatch& batch, std::vector<ResolvedChange> changes = {});

    /// The samples that release() would give, valid until that returns.
    [[nodiscard]] std::span<const Sample> due(Nanoseconds until);

    /// Calls `on_change(change, upcoming)` and `on_samples(samples, upcoming)` for all up to `until`,
    /// oldest first. At equal times changes come first, in the order they were added. A sample's stack
    /// is gone when this returns.
    template <class OnChange, class OnSamples>
    void release(Nanoseconds until, OnChange&& on_change, OnSamples&& on_samples) {
        sort();
        std::span<const Sample> samples = samples_;
        Upcoming changes = changes_;
        while (!changes.empty() && changes.front().time <= until) {
            const ResolvedChange& change = changes.front();
            on_samples(take_before(change.time, samples), changes);
            changes = changes.subspan(1);
            on_change(change, changes);
        }
        on_samples(take_before(until + 1, samples), changes);
        keep_last(samples.size(), changes.size());
        drop_stacks(until);
        released_until_ = std::max(released_until_, until);
    }

private:
    void sort();
    static std::span<const Sample> take_before(Nanoseconds time, std::span<const Sample>& samples);
    void keep_last(std::size_t samples, std::size_t changes);
    void drop_stacks(Nanoseconds until);

    std::vector<Sample> samples_;
    std::vector<ResolvedChange> changes_;
    std::vector<StackChunkRef> stacks_;
    Nanoseconds released_until_ = 0;
    bool is_sorted_ = true;
};

}  // namespace op
