// What a recorder that runs for weeks has to tell, with the time.
#pragma once

#include "libop/base/clock.h"
#include "libop/base/tool.h"
#include "libop/session/wall_span.h"

namespace op {

/// To the second, and without the zone.
inline std::string local_time_text(Nanoseconds wall_time) {
    const std::string text = wall_time_text(wall_time);
    return text.substr(0, text.find('.'));
}

inline void log_line(std::string_view message) {
    notice(local_time_text(wall_clock_now()).append(" ").append(message));
}

}  // namespace op
