// Reads blocks from a pipe, which has no known size and cannot seek.
#pragma once

#include "libop/format/block.h"
#include "libop/stream/stream_input.h"

namespace op {

/// Like read_blocks(), but visits each block as soon as it arrives. Streams may be concatenated, and `begin`
/// is called at the start of each. Throws unless the input starts with a file header.
[[nodiscard]] std::vector<Damage> read_streamed_blocks(StreamInput& input, const std::function<void()>& begin,
                                                       const std::function<bool(const Block&)>& visit);

}  // namespace op
