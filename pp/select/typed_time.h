// One end of a time: span, as a person typed it.
#pragma once

#include "libop/base/clock.h"

#include <optional>
#include <string_view>
#include <vector>

namespace op {

struct TypedTime {
    enum class Kind : std::uint8_t {
        open,      ///< Nothing was typed.
        instant,   ///< `value` since 1970.
        ago,       ///< `value` before now.
        after,     ///< `value` after the span's start.
        calendar,  ///< `value` after midnight, by the clock on the wall.
    };

    Kind kind = Kind::open;
    Nanoseconds value = 0;
    Nanoseconds precision = second;      ///< A minute for "03:12".
    std::optional<std::int64_t> date;    ///< In days since 1970.
    std::optional<std::int64_t> offset;  ///< Seconds east of UTC. Empty for the local time zone.
    bool is_whole_day = false;
    bool looks_like_span = false;  ///< As "09:00-10:00" does, though that is a time and its zone here.

    [[nodiscard]] bool lacks_date() const { return kind == Kind::calendar && !date; }

    /// When a calendar time comes on that date: twice if the clocks go back then, and never if they jump it.
    [[nodiscard]] std::vector<Nanoseconds> occurrences_on(std::int64_t on_date) const;
    /// Likewise, but for a time that is jumped, the moment of the jump.
    [[nodiscard]] std::vector<Nanoseconds> bounds_on(std::int64_t on_date) const;
    /// The date of `time` in this one's time zone.
    [[nodiscard]] std::int64_t date_of(Nanoseconds time) const;
};

/// Empty if it is no time. `now` gives "today" its meaning.
[[nodiscard]] std::optional<TypedTime> parse_typed_time(std::string_view text, Nanoseconds now);

}  // namespace op
