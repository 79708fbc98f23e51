// Fits names to a terminal. The texts are UTF-8 without control characters, as printable() makes them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace op {

/// COLUMNS, or else the width of the terminal at `fd`, or else 80.
[[nodiscard]] std::size_t terminal_width(int fd);
/// LINES, or else its height, or else 24.
[[nodiscard]] std::size_t terminal_height(int fd);

[[nodiscard]] std::size_t display_width(std::string_view text);

/// How many rows whole lines take, which here may have tabs and colours. It stops counting at `limit`.
[[nodiscard]] std::size_t rows_filled(std::string_view lines, std::size_t width, std::size_t limit);

/// Breaks a line at spaces, and indents the later parts. A word that is too long is shortened.
[[nodiscard]] std::vector<std::string> wrap_words(std::string_view text, std::size_t width);

/// At most `room` wide, by leaving out its middle.
[[nodiscard]] std::string shorten(std::string_view text, std::size_t room);

/// Likewise, but the function's own name goes last. First goes the return type; then template arguments and
/// parameters, from the innermost out; then scopes, from the outermost in.
[[nodiscard]] std::string shorten_symbol(std::string_view name, std::size_t room);

/// "anon:4100" for "anon (tgid:4100 range:A-B)", and likewise for "[heap]". Any other label is unchanged.
[[nodiscard]] std::string brief_label(std::string_view label);

}  // namespace op
