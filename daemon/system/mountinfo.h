// The text of /proc/PID/mountinfo.
#pragma once

#include "libop/base/text.h"

#include <string>
#include <string_view>

namespace op {

/// mountinfo writes a space as \040.
inline std::string unescape_mount_path(std::string_view text) {
    std::string plain;
    while (!text.empty()) {
        const auto code =
            text.size() >= 4 && text[0] == '\\' ? parse_number(text.substr(1, 3), 8) : std::nullopt;
        plain += code ? static_cast<char>(*code) : text[0];
        text.remove_prefix(code ? 4 : 1);
    }
    return plain;
}

}  // namespace op
