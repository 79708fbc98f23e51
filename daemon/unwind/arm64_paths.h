// Unwinds arm64 code that has no table, by following its instructions to a return.
#pragma once

#include "daemon/unwind/frame_row.h"

namespace op::arm64 {

/// As Architecture::follow_to_return().
[[nodiscard]] std::optional<FrameRow> follow_to_return(const CodeReader& code, ElfAddress address,
                                                       bool after_call, std::size_t max_instructions);

}  // namespace op::arm64
