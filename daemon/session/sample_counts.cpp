#include "daemon/session/sample_counts.h"

#include <algorithm>

namespace op {

std::vector<SampleBlock> SampleCounts::take_blocks(const std::vector<TimeSlice>& slices) {
    std::vector<std::pair<SampleKey, Count>> sorted(counts_.begin(), counts_.end());
    std::ranges::sort(sorted, {}, &std::pair<SampleKey, Count>::first);
    counts_ = {};
    counts_.reserve(sorted.size());

    std::vector<SampleBlock> blocks;
    std::uint32_t slice = 0;
    for (const auto& [key, count] : sorted) {
        if (blocks.empty() || blocks.back().image != key.image || blocks.back().event != key.event ||
            slice != key.slice) {
            slice = key.slice;
            blocks.push_back({.image = key.image, .event = key.event});
            if (slice != 0) {
                blocks.back().window_start = slices[slice - 1].first;
                blocks.back().window_length =
                    std::max<Nanoseconds>(1, slices[slice - 1].last - slices[slice - 1].first);
            }
        }
        blocks.back().rows.push_back(
            {key.context, key.stack, key.cpu, key.offset, count.samples, count.weight});
    }
    return blocks;
}

}  // namespace op
