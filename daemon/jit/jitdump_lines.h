// Decodes a jitdump's record of source lines.
#pragma once

#include "libop/format/tables.h"

#include <string_view>

namespace op {

/// `record` has no header. Empty if it is not that of `function`. Past the limits, code has no line.
[[nodiscard]] std::optional<GeneratedLines> decode_jitdump_lines(std::string_view record,
                                                                 const GeneratedFunction& function,
                                                                 bool is_v8);

}  // namespace op
