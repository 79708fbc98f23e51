#include "daemon/session/sample_counts.h"

#include <algorithm>

namespace op {

std::vector<SampleBlock> SampleCounts::take_blocks() {
    std::vector<std::pair<SampleKey, Count>> sorted(counts_.begin(), counts_.end());
    std::ranges::sort(sorted, {}, &std::pair<SampleKey, Count>::first);
    counts_ = {};
    counts_.reserve(sorted.size());

    std::vector<SampleBlock> blocks;
    for (const auto& [key, count] : sorted) {
        if (blocks.empty() || blocks.back().image != key.image || blocks.back().event != key.event) {
            blocks.push_back({.image = key.image, .event = key.event});
        }
        blocks.back().rows.push_back(
            {key.context, key.stack, key.cpu, key.offset, count.samples, count.weight});
    }
    return blocks;
}

}  // namespace op
