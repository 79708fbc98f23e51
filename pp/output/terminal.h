// Fits names to a terminal. The texts are UTF-8 without control characters, as printable() makes them.
#pragma once

#include <string>
#include <string_view>

namespace op {

/// COLUMNS, or else the width of the terminal at `fd`, or else 80.
[[nodiscard]] std::size_t terminal_width(int fd);

[[nodiscard]] std::size_t display_width(std::string_view text);

/// At most `room` wide, by leaving out its middle.
[[nodiscard]] std::string shorten(std::string_view text, std::size_t room);

/// Likewise, but template arguments and parameters go first, from the innermost out.
[[nodiscard]] std::string shorten_symbol(std::string_view name, std::size_t room);

}  // namespace op
