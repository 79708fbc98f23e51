// Makes a line of source code safe to print.
#pragma once

#include <string>
#include <string_view>

namespace op {

/// Escapes control characters other than tabs and form feeds. Bytes that are not UTF-8 are kept for the
/// user's editor, but escaped for a terminal, which could take them for control codes.
[[nodiscard]] std::string escape_source_line(std::string_view line, bool for_terminal);

}  // namespace op
