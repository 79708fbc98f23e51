// Makes a line of source code safe to print.
#pragma once

#include <string>
#include <string_view>

namespace op {

/// Escapes control characters, other than white space. Text in another encoding than UTF-8 is left
/// for the reader's editor, except on a terminal, which could take its bytes for controls.
[[nodiscard]] std::string harmless_source(std::string_view line, bool for_terminal);

}  // namespace op
