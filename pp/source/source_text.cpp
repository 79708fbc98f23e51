#include "pp/source/source_text.h"

#include "libop/base/text.h"

#include <algorithm>

namespace op {

std::vector<std::string_view> source_lines(std::string_view text) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        lines.push_back(text.substr(0, text.find_first_of("\r\n")));
        text.remove_prefix(lines.back().size());
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    }
    return lines;
}

std::string harmless_source(std::string_view line, bool for_terminal) {
    const auto stays = [&](char byte) {
        return byte == '\t' || byte == '\f' || (!for_terminal && static_cast<unsigned char>(byte) >= 0x80);
    };
    std::string text;
    while (!line.empty()) {
        const auto* escaped_end = std::ranges::find_if(line, stays);
        const auto* kept_end = std::find_if_not(escaped_end, line.end(), stays);
        text += printable({line.begin(), escaped_end});
        text.append(escaped_end, kept_end);
        line = {kept_end, line.end()};
    }
    return text;
}

}  // namespace op
