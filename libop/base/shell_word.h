// Quoting for the commands that messages suggest, so that they can be pasted as they stand.
#pragma once

#include "libop/base/text.h"

namespace op {

/// A word that a shell reads back as `text`. It is printable, and quoted only if it has to be.
[[nodiscard]] inline std::string shell_word(std::string_view text) {
    constexpr std::string_view plain =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos) {
        return std::string(text);
    }
    if (text.find('\'') == std::string_view::npos && printable(text) == text) {
        return "'" + std::string(text) + "'";
    }
    std::string escaped;
    for (const char character : text) {
        if (character == '\'' || character == '\\') {
            escaped += '\\';
        }
        escaped += character;
    }
    return "$'" + printable(escaped) + "'";
}

}  // namespace op
