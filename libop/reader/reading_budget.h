// Limits on a whole session. Limits on each block are not enough, since a file can hold any number of blocks.
#pragma once

#include "libop/format/block.h"
#include "libop/format/sample_block.h"

#include <map>

namespace op {

/// Bounds what blocks may expand to, in proportion to their size on disk. A million empty entries compress to
/// some hundred bytes, and take 300 MB once decoded.
class ReadingBudget {
public:
    /// Call it before decoding a block that was read from the file `name`. Throws once the budget is spent.
    void charge(const Block& block, std::string_view name);

private:
    std::uint64_t stored_ = 0;
    std::uint64_t spent_ = 0;
};

/// Ensures that no sum in a report can overflow.
class CountBudget {
public:
    /// Throws once the samples, or the weights of one event in one kind of block, add up to 2^63.
    void charge(const SampleBlock& block);

private:
    std::uint64_t samples_ = 0;
    std::map<std::pair<BlockKind, std::uint32_t>, std::uint64_t> weights_;
};

}  // namespace op
