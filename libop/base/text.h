// String helpers, including the escaping that makes untrusted names safe to print.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace op {

inline constexpr std::string_view decimal_digits = "0123456789";

/// Empty fields are kept; an empty text has no fields. The results point into `text`.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

/// LF, CRLF and a lone CR each end a line, and the last line needs no ending. The results point into `text`.
[[nodiscard]] std::vector<std::string_view> split_lines(std::string_view text);

/// Removes and returns the first run of characters that are not white space.
std::string_view take_word(std::string_view& text);

/// A list as typed on a command line: split at commas and trimmed, with `\,` for a literal comma.
[[nodiscard]] std::vector<std::string> split_list(std::string_view text);

[[nodiscard]] std::string join(std::span<const std::string> parts, std::string_view separator);
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string to_lower(std::string_view text);
[[nodiscard]] std::string to_hex(std::string_view bytes);

/// What follows the last slash.
[[nodiscard]] std::string_view base_name(std::string_view path);

/// Empty unless all of `text` is one number that fits. Base 0 takes `0x` for hex and `0` for octal.
[[nodiscard]] std::optional<std::uint64_t> parse_number(std::string_view text, int base = 10);

/// Bytes that are not UTF-8 become `\xNN`.
[[nodiscard]] std::string valid_utf8(std::string_view bytes);

/// Like valid_utf8(), but also escapes control characters. The result is one line, and safe in a terminal.
[[nodiscard]] std::string printable(std::string_view bytes);

/// The candidate that `typed` is most likely a typo of, if any is close enough.
[[nodiscard]] std::optional<std::string> nearest_word(std::string_view typed,
                                                      std::span<const std::string> candidates);

}  // namespace op
