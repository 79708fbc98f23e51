#include "daemon/pipeline/record_order.h"

#include <algorithm>
#include <utility>

namespace op {

std::size_t RecordOrder::add(RecordBatch& batch, std::vector<ResolvedChange> changes) {
    const auto is_late = [this](const auto& record) { return record.time < released_until_; };
    const auto late = std::ranges::count_if(batch.samples, is_late) + std::ranges::count_if(changes, is_late);
    samples_.insert(samples_.end(), batch.samples.begin(), batch.samples.end());
    std::ranges::move(changes, std::back_inserter(changes_));
    std::ranges::move(batch.stacks, std::back_inserter(stacks_));
    is_sorted_ = false;
    batch.stacks.clear();
    batch.samples.clear();
    return static_cast<std::size_t>(late);
}

std::span<const Sample> RecordOrder::due(Nanoseconds until) {
    sort();
    std::span<const Sample> samples = samples_;
    return take_before(until + 1, samples);
}

void RecordOrder::sort() {
    if (std::exchange(is_sorted_, true)) {
        return;
    }
    std::ranges::stable_sort(samples_, {}, &Sample::time);
    if (!std::ranges::is_sorted(changes_, {}, &ResolvedChange::time)) {
        std::ranges::stable_sort(changes_, {}, &ResolvedChange::time);
    }
}

std::span<const Sample> RecordOrder::take_before(Nanoseconds time, std::span<const Sample>& samples) {
    const auto end = std::ranges::lower_bound(samples, time, {}, &Sample::time);
    const std::span<const Sample> taken{samples.begin(), end};
    samples = {end, samples.end()};
    return taken;
}

void RecordOrder::keep_last(std::size_t samples, std::size_t changes) {
    samples_.erase(samples_.begin(), samples_.end() - static_cast<std::ptrdiff_t>(samples));
    changes_.erase(changes_.begin(), changes_.end() - static_cast<std::ptrdiff_t>(changes));
    shrink_after_storm(changes_);
}

void RecordOrder::drop_stacks(Nanoseconds until) {
    std::erase_if(stacks_, [until](const StackChunkRef& hold) { return hold.newest <= until; });
}

}  // namespace op
