// Unwinds code that has no table, by following its instructions to a return.
#pragma once

#include "daemon/unwind/frame_row.h"

namespace op::x86 {

/// The row for a function that has not touched the stack.
[[nodiscard]] FrameRow entry_row(unsigned word);

/// As Architecture::follow_to_return().
[[nodiscard]] std::optional<FrameRow> follow_to_return(const CodeReader& code, ElfAddress address,
                                                       bool after_call, std::size_t max_instructions);

/// Whether control goes from `start` to `end` with no return, jump or halt on the way.
[[nodiscard]] bool runs_straight(const CodeReader& code, ElfAddress start, ElfAddress end);

/// Whether control soon comes to a halt, with no return or jump on the way.
[[nodiscard]] bool runs_to_halt(const CodeReader& code, ElfAddress start);

}  // namespace op::x86
