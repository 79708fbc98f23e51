#include "pp/output/terminal.h"

#include "libop/base/encoding.h"
#include "libop/base/text.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwchar>

namespace op {
namespace {

constexpr std::string_view ellipsis = "...";

std::size_t character_width(std::string_view character) {
    // Names are written as UTF-8 whatever the user's locale, so they are measured as that.
    static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    if (character.size() == 1 || utf8 == nullptr) {
        return 1;
    }
    auto* const usual = uselocale(utf8);
    const int width = wcwidth(static_cast<wchar_t>(code_point(character).value_or(0)));
    uselocale(usual);
    return width < 0 ? 1 : static_cast<std::size_t>(width);
}

/// How many bytes from the start fit in `room`.
std::size_t fitting_bytes(std::string_view text, std::size_t room) {
    std::size_t bytes = 0;
    while (bytes < text.size()) {
        const std::string_view character = first_character(text.substr(bytes));
        if (character_width(character) > room) {
            break;
        }
        room -= character_width(character);
        bytes += character.size();
    }
    return bytes;
}

/// A variable such as COLUMNS, or else the terminal's own size.
std::size_t terminal_size(int fd, const char* name, unsigned short winsize::* member, std::size_t usual) {
    const char* variable = std::getenv(name);
    if (const std::uint64_t given = parse_number(variable != nullptr ? variable : "").value_or(0);
        given != 0) {
        return given;
    }
    winsize size{};
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.*member != 0 ? size.*member : usual;
}

}  // namespace

std::size_t terminal_width(int fd) {
    return terminal_size(fd, "COLUMNS", &winsize::ws_col, 80);
}

std::size_t terminal_height(int fd) {
    return terminal_size(fd, "LINES", &winsize::ws_row, 24);
}

std::size_t display_width(std::string_view text) {
    std::size_t width = 0;
    while (!text.empty()) {
        const std::string_view character = first_character(text);
        width += character_width(character);
        text.remove_prefix(character.size());
    }
    return width;
}

std::string shorten(std::string_view text, std::size_t room) {
    const std::size_t width = display_width(text);
    if (width <= std::max(room, ellipsis.size())) {
        return std::string(text);
    }
    const std::size_t kept = room - std::min(room, ellipsis.size());
    std::string_view tail = text.substr(fitting_bytes(text, width - (kept - kept / 2)));
    if (display_width(tail) > kept - kept / 2) {  // The cut fell within a wide character.
        tail.remove_prefix(first_character(tail).size());
    }
    return std::string(text.substr(0, fitting_bytes(text, kept / 2))).append(ellipsis).append(tail);
}

std::size_t rows_filled(std::string_view lines, std::size_t width, std::size_t limit) {
    constexpr std::size_t tab_width = 8;
    std::size_t rows = 0;
    for (std::size_t column = 0; !lines.empty() && rows < limit;) {
        std::string_view piece = first_character(lines);
        if (piece == "\n") {
            rows += column == 0 ? 1 : 1 + (column - 1) / width;
            column = 0;
        } else if (piece == "\x1b") {
            piece = lines.substr(0, std::min(lines.find('m'), lines.size()) + 1);
        } else {
            column += piece == "\t" ? tab_width - column % tab_width : character_width(piece);
        }
        lines.remove_prefix(piece.size());
    }
    return rows;
}

std::vector<std::string> wrap_words(std::string_view text, std::size_t width) {
    if (display_width(text) <= width) {
        return {std::string(text)};
    }
    const std::string margin(std::min(text.find_first_not_of(' '), width / 2), ' ');
    std::vector<std::string> lines;
    for (std::string_view word = take_word(text); !word.empty(); word = take_word(text)) {
        if (!lines.empty() && display_width(lines.back()) + 1 + display_width(word) <= width) {
            lines.back().append(" ").append(word);
        } else {
            const std::string indent = lines.empty() ? margin : margin + "  ";
            lines.push_back(indent + shorten(word, width - std::min(width, indent.size())));
        }
    }
    return lines;
}

std::string brief_label(std::string_view label) {
    constexpr std::string_view before_pid = " (tgid:";
    const std::size_t start = label.rfind(before_pid);
    const std::size_t end = label.find(" range:0x", start);
    if (end == std::string_view::npos || !label.ends_with(')')) {
        return std::string(label);
    }
    const std::size_t pid = start + before_pid.size();
    return std::string(label.substr(0, start)).append(":").append(label.substr(pid, end - pid));
}

}  // namespace op
