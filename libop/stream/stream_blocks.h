// Reading blocks from a pipe, which cannot be measured first or read twice.
#pragma once

#include "libop/format/block.h"

namespace op {

/// As read_blocks(), but each block is handed over as soon as it has arrived. One stream may follow another,
/// and `begin` is called where each does. Throws unless it starts with a file header.
[[nodiscard]] std::vector<Damage> read_streamed_blocks(int fd, const std::string& name,
                                                       const std::function<void()>& begin,
                                                       const std::function<bool(const Block&)>& visit);

}  // namespace op
