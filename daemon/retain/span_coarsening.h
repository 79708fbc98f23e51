// Bounds the timeline of a merged window.
#pragma once

#include "libop/format/sample_block.h"

namespace op {

/// Leaves each task about 60 spans in the block's time. Long ones stay, and one short one stands for its
/// neighbours, so each task's total stays the same.
void coarsen_spans(SampleBlock& block);

}  // namespace op
