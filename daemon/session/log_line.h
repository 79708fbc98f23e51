// What a recorder that runs for weeks has to tell, with the time.
#pragma once

#include "libop/base/clock.h"
#include "libop/base/tool.h"

#include <array>

namespace op {

inline std::string local_time_text(Nanoseconds wall_time) {
    const auto seconds = static_cast<std::time_t>(wall_time / second);
    std::tm parts{};
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%F %T", localtime_r(&seconds, &parts))};
}

inline void log_line(std::string_view message) {
    notice(local_time_text(wall_clock_now()).append(" ").append(message));
}

}  // namespace op
