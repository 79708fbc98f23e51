// Helpers for escaping. Nearly every name needs none, and a long report has millions to check.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace op {

/// Whether `text` is all printable ASCII, and has none of the `Special` characters.
template <char... Special>
[[nodiscard]] bool is_plain(std::string_view text) {
    const auto oddness = [](char letter) {
        const bool is_unprintable = static_cast<std::uint8_t>(letter - ' ') > '~' - ' ';
        return static_cast<std::uint8_t>(
            (std::uint8_t{is_unprintable} | ... | std::uint8_t{letter == Special}));
    };
    constexpr std::size_t step = 16;  // With a fixed count, a compiler checks them all at once.
    if (text.size() < step) {
        return std::ranges::none_of(text, oddness);
    }
    std::uint8_t odd = 0;
    for (std::size_t next = 0; next < text.size(); next += step) {
        const char* letters = &text[std::min(next, text.size() - step)];
        for (std::size_t i = 0; i < step; ++i) {
            odd |= oddness(letters[i]);
        }
    }
    return odd == 0;
}

/// With `to` in place of each `from`.
[[nodiscard]] inline std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    result.append(text);
    return result;
}

}  // namespace op
