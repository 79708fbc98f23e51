// Nearly every name needs no escaping, and a long report has millions to check.
#pragma once

#include <algorithm>
#include <cstdint>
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

}  // namespace op
