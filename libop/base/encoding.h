// The only place that knows about text encodings. Everywhere else, text is UTF-8.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace op {

/// Converts the contents of a text file to UTF-8, and drops its byte order mark. Empty if it is malformed
/// UTF-16 or UTF-32. Any other bytes pass through unchecked, since paths and source code need not be UTF-8.
[[nodiscard]] std::optional<std::string> decode_text(std::string_view bytes);

/// A lone surrogate from U+DC80 to U+DCFF stands for that byte, as in Python's file names. Other invalid code
/// points become U+FFFD.
[[nodiscard]] std::string encode_utf8(std::u32string_view code_points);

/// The code point of the first character of `text`. Empty if that is not valid UTF-8.
[[nodiscard]] std::optional<char32_t> code_point(std::string_view text);

/// The bytes of the first character of `text`, or only the first byte if that is not valid UTF-8.
[[nodiscard]] std::string_view first_character(std::string_view text);

/// The index of the first byte of the character that contains `text[index]`.
[[nodiscard]] std::size_t character_start(std::string_view text, std::size_t index);

}  // namespace op
