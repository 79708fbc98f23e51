#include "daemon/retain/span_coarsening.h"

#include <algorithm>
#include <tuple>

namespace op {
namespace {

/// Whether they are two windows' parts of one wait. A span's offset is its end, and its weight its length.
bool continues(const SampleRow& earlier, const SampleRow& later) {
    return earlier.context == later.context && earlier.stack == later.stack && earlier.cause == later.cause &&
           earlier.samples != 0 && later.samples != 0 && earlier.offset + later.weight == later.offset;
}

}  // namespace

void coarsen_spans(SampleBlock& block) {
    const Nanoseconds period = block.window_length / 60;
    std::ranges::sort(block.rows, {}, [](const SampleRow& row) { return std::tie(row.context, row.offset); });
    std::vector<SampleRow> joined;
    for (SampleRow row : block.rows) {
        if (!joined.empty() && continues(joined.back(), row)) {
            row.weight += joined.back().weight;
            joined.pop_back();
        }
        joined.push_back(row);
    }

    block.rows.clear();
    Nanoseconds short_time = 0;
    for (auto row = joined.begin(); row != joined.end(); ++row) {
        if (row->weight >= period) {
            block.rows.push_back(*row);
            continue;
        }
        short_time += row->weight;
        const auto next = std::next(row);
        if (short_time >= period || next == joined.end() || next->context != row->context ||
            next->weight >= period) {
            SampleRow& kept = block.rows.emplace_back(*row);
            kept.samples = short_time == row->weight ? row->samples : 0;
            kept.weight = std::exchange(short_time, 0);
        }
    }
}

}  // namespace op
