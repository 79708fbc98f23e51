// Sums the rows that have the same key once their windows, tasks or stacks have been merged.
#pragma once

#include "libop/format/sample_block.h"

#include <map>

namespace op {

class RowMerger {
public:
    /// Adds the block's rows, under its image, event and time.
    void add(const SampleBlock& block);

    /// Whether it holds so many distinct rows that take() should be called.
    [[nodiscard]] bool is_full() const;
    [[nodiscard]] std::vector<SampleBlock> take();

private:
    void merge();

    std::map<std::tuple<Nanoseconds, Nanoseconds, ImageId, std::uint32_t, BlockKind>, SampleBlock> blocks_;
    std::size_t merged_rows_ = 0;
    std::size_t added_rows_ = 0;
};

}  // namespace op
