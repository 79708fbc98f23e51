// A source file's bytes as the lines that the compiler counted.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace op {

/// LF, CRLF and a lone CR each end a line, and the last needs none. A byte order mark is dropped.
[[nodiscard]] std::vector<std::string_view> source_lines(std::string_view text);

/// Escapes control characters, other than white space. Text in another encoding than UTF-8 is left
/// for the reader's editor, except on a terminal, which could take its bytes for controls.
[[nodiscard]] std::string harmless_source(std::string_view line, bool for_terminal);

}  // namespace op
