// A function's bytes as instructions, kept in step.
//
// An x86 decoder that starts in the middle of an instruction goes on to print plausible nonsense. So it
// is held to the addresses where one is known to start, and what does not fit them is shown as bytes.
#pragma once

#include "pp/annotate/decoder.h"

#include <set>
#include <vector>

namespace op {

/// The instructions cover `code` exactly, and one starts at each of `anchors` that lies within it.
[[nodiscard]] std::vector<Instruction> disassemble(Decoder& decoder, std::string_view code, ElfAddress start,
                                                   const std::set<ElfAddress>& anchors);

}  // namespace op
