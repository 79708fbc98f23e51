// Disassembles a function without losing track of instruction boundaries.
//
// An x86 decoder that starts in the middle of an instruction prints plausible nonsense. So the output is
// checked against anchors, addresses known to start an instruction. What disagrees is shown as bytes.
#pragma once

#include "pp/annotate/decoder.h"

#include <set>
#include <vector>

namespace op {

/// The instructions cover `code` exactly, and one starts at each of `anchors` that lies within it.
[[nodiscard]] std::vector<Instruction> disassemble(Decoder& decoder, std::string_view code, ElfAddress start,
                                                   const std::set<ElfAddress>& anchors);

}  // namespace op
