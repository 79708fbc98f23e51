// Quotes a word for a shell.
#pragma once

#include "libop/base/text.h"

namespace op {

enum class Quoting : std::uint8_t {
    for_pasting,  ///< For a command in a message. Bytes that cannot be printed are written as $'\xNN'.
    for_storing,  ///< For a file. Every byte stays as it is.
    for_reading,  ///< For a command line in a report. As for_storing, but fewer words get quotes.
};

/// `text` as one shell word, quoted only if it needs to be.
[[nodiscard]] inline std::string shell_word(std::string_view text, Quoting quoting = Quoting::for_pasting) {
    constexpr std::string_view safe =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    constexpr std::string_view confusing = " \t\n'\"\\$&|;<>()*?`";
    const std::size_t first_special =
        quoting == Quoting::for_reading ? text.find_first_of(confusing) : text.find_first_not_of(safe);
    if (!text.empty() && first_special == std::string_view::npos) {
        return std::string(text);
    }
    const bool needs_escapes = quoting == Quoting::for_pasting && printable(text) != text;
    std::string word = "'";
    for (const char character : text) {
        if (needs_escapes && (character == '\'' || character == '\\')) {
            word += '\\';
        } else if (character == '\'') {
            word += R"('\')";  // Closes the quotes and adds an apostrophe. `character` reopens them.
        }
        word += character;
    }
    return (needs_escapes ? "$" + printable(word) : word) + "'";
}

}  // namespace op
