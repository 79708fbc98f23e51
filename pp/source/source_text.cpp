#include "pp/source/source_text.h"

#include "libop/base/text.h"

#include <algorithm>

namespace op {

std::string escape_source_line(std::string_view line, bool for_terminal) {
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
