#include "pp/output/terminal.h"

#include "libop/base/encoding.h"
#include "libop/base/text.h"
#include "pp/select/symbol_pattern.h"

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

/// With an ellipsis for whatever is nested `level` deep or more, and is longer than one.
std::string without_nested(std::string_view name, const std::vector<unsigned>& depths, unsigned level) {
    std::string text;
    for (std::size_t at = 0; at < name.size();) {
        const bool nested = depths[at] >= level;
        const std::size_t start = at;
        while (at < name.size() && (depths[at] >= level) == nested) {
            ++at;
        }
        text += nested && at - start > ellipsis.size() ? ellipsis : name.substr(start, at - start);
    }
    return text;
}

}  // namespace

std::size_t terminal_width(int fd) {
    const char* variable = std::getenv("COLUMNS");
    if (const std::uint64_t columns = parse_number(variable != nullptr ? variable : "").value_or(0);
        columns != 0) {
        return columns;
    }
    winsize size{};
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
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

std::string shorten_symbol(std::string_view name, std::size_t room) {
    constexpr unsigned deepest_worth_keeping = 4;
    std::string text(name);
    if (display_width(text) > room) {
        const std::vector<unsigned> depths = nesting_of(name);
        for (unsigned level = deepest_worth_keeping; level > 0 && display_width(text) > room; --level) {
            text = without_nested(name, depths, level);
        }
    }
    return shorten(text, room);
}

}  // namespace op
