#include "daemon/retain/row_merger.h"

#include "daemon/retain/span_coarsening.h"

#include <algorithm>
#include <utility>

namespace op {
namespace {

constexpr std::size_t max_rows = 200'000;
constexpr Nanoseconds min_merged_window = 2 * second;

auto key_of(const SampleRow& row) {
    return std::tie(row.context, row.stack, row.cpu, row.offset, row.cause, row.hidden_frames);
}

void merge_rows(std::vector<SampleRow>& rows) {
    std::ranges::sort(rows, {}, key_of);
    std::size_t count = 0;
    for (const SampleRow& row : rows) {
        if (count != 0 && key_of(rows[count - 1]) == key_of(row)) {
            rows[count - 1].samples += row.samples;
            rows[count - 1].weight += row.weight;
        } else {
            rows[count++] = row;
        }
    }
    rows.resize(count);
}

}  // namespace

void RowMerger::add(const SampleBlock& block) {
    if (block.rows.empty()) {
        return;
    }
    const auto [entry, is_new] = blocks_.try_emplace(
        {block.window_start, block.window_length, block.image, block.event, block.kind}, block);
    if (!is_new) {
        std::ranges::copy(block.rows, std::back_inserter(entry->second.rows));
    }
    added_rows_ += block.rows.size();
    if (added_rows_ > max_rows / 2) {
        merge();
    }
}

void RowMerger::merge() {
    added_rows_ = merged_rows_ = 0;
    for (auto& [key, block] : blocks_) {
        if (block.kind != BlockKind::spans) {
            merge_rows(block.rows);
        } else if (block.window_length >= min_merged_window) {
            coarsen_spans(block);
        }
        merged_rows_ += block.rows.size();
    }
}

bool RowMerger::is_full() const {
    return merged_rows_ > max_rows;
}

std::vector<SampleBlock> RowMerger::take() {
    merge();
    std::vector<SampleBlock> blocks;
    for (auto& [key, block] : std::exchange(blocks_, {})) {
        blocks.push_back(std::move(block));
    }
    merged_rows_ = 0;
    return blocks;
}

}  // namespace op
