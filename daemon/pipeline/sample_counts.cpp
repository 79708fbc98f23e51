#include "daemon/pipeline/sample_counts.h"

#include <algorithm>

namespace op {

void SampleCounts::merge() {
    std::ranges::sort(counts_, {}, &Count::key);
    std::size_t kept = 0;
    for (const Count& count : counts_) {
        if (kept != 0 && counts_[kept - 1].key == count.key) {
            counts_[kept - 1].samples += count.samples;
            counts_[kept - 1].weight += count.weight;
        } else {
            counts_[kept++] = count;
        }
    }
    counts_.resize(kept);
    next_merge_ = std::max(min_merged, 4 * kept);
}

std::vector<SampleBlock> SampleCounts::take_blocks(const std::vector<TimeSlice>& slices) {
    merge();
    std::vector<SampleBlock> blocks;
    std::uint32_t slice = 0;
    for (const auto& [key, samples, weight] : counts_) {
        if (blocks.empty() || blocks.back().image != key.image || blocks.back().event != key.event ||
            blocks.back().kind != key.kind || slice != key.slice) {
            slice = key.slice;
            blocks.push_back({.image = key.image, .event = key.event, .kind = key.kind});
            if (slice != 0) {
                blocks.back().window_start = slices[slice - 1].first;
                blocks.back().window_length =
                    std::max<Nanoseconds>(1, slices[slice - 1].last - slices[slice - 1].first);
            }
        }
        blocks.back().rows.push_back(
            {key.context, key.stack, key.cpu, key.offset, samples, weight, key.cause, key.hidden_frames});
    }
    if (counts_.capacity() > 2 * next_merge_) {  // A burst is over.
        *this = {};
    }
    counts_.clear();
    return blocks;
}

}  // namespace op
