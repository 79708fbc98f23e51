#include "libop/symbols/clone_names.h"

#include "libop/base/text.h"

#include <algorithm>
#include <array>
#include <span>

namespace op {

bool drop_number(std::string_view& text, char separator) {
    const std::size_t at = text.find_last_not_of(decimal_digits);
    const bool found = at != std::string_view::npos && at + 1 < text.size() && text[at] == separator;
    text = found ? text.substr(0, at) : text;
    return found;
}

std::string_view without_clone_suffixes(std::string_view name) {
    constexpr std::array<std::string_view, 10> numbered{
        ".isra", ".constprop", ".part",        ".cold",       ".lto_priv",
        ".llvm", ".__uniq",    ".specialized", ".localalias", ".__part"};
    constexpr std::array<std::string_view, 2> plain{".cold", ".localalias"};
    for (;;) {
        std::string_view rest = name;
        const auto suffixes = drop_number(rest, '.') ? std::span<const std::string_view>(numbered) : plain;
        const auto found = std::ranges::find_if(suffixes, [&](std::string_view suffix) {
            return rest.size() > suffix.size() && rest.ends_with(suffix);
        });
        if (found == suffixes.end()) {
            return name;
        }
        name = rest.substr(0, rest.size() - found->size());
    }
}

}  // namespace op
