#include "pp/select/typed_time.h"

#include "libop/base/quantity.h"
#include "libop/base/text.h"

#include <algorithm>
#include <chrono>

namespace op {
namespace {

constexpr std::int64_t seconds_per_day = 86'400;

std::int64_t local_offset(std::int64_t seconds) {
    const std::time_t time = seconds;
    std::tm local{};
    tzset();
    return localtime_r(&time, &local) != nullptr ? local.tm_gmtoff : 0;
}

Nanoseconds instant_of(std::int64_t seconds, Nanoseconds fraction) {
    constexpr auto last = static_cast<std::int64_t>(UINT64_MAX / second - 1);
    return seconds < 0 ? 0 : static_cast<Nanoseconds>(std::min(seconds, last)) * second + fraction;
}

/// Each take_ function removes what it recognises from the front, and otherwise nothing.
class TimeText {
public:
    explicit TimeText(std::string_view text) : rest_(text) {}

    [[nodiscard]] bool is_done() const { return rest_.empty(); }

    bool take(std::string_view word) {
        const bool found = rest_.starts_with(word);
        rest_.remove_prefix(found ? word.size() : 0);
        return found;
    }

    void skip_spaces() { rest_ = trim(rest_); }

    [[nodiscard]] std::size_t digits_ahead() const {
        return std::min(rest_.find_first_not_of(decimal_digits), rest_.size());
    }

    std::optional<std::uint64_t> take_digits(std::size_t least, std::size_t most) {
        const std::size_t count = std::min(digits_ahead(), most);
        const std::optional<std::uint64_t> number =
            count >= least ? parse_number(rest_.substr(0, count)) : std::nullopt;
        rest_.remove_prefix(number ? count : 0);
        return number;
    }

    /// Of a second, after a point or a comma.
    void take_fraction(TypedTime& time) {
        if (rest_.size() < 2 || (rest_[0] != '.' && rest_[0] != ',') ||
            decimal_digits.find(rest_[1]) == std::string_view::npos) {
            return;
        }
        rest_.remove_prefix(1);
        while (const std::optional<std::uint64_t> digit = take_digits(1, 1)) {
            time.value += *digit * (time.precision / 10);
            time.precision = std::max<Nanoseconds>(time.precision / 10, 1);
        }
    }

    std::optional<std::int64_t> take_date() {
        TimeText ahead = *this;
        const auto next_part = [&] {
            return ahead.take("-") || ahead.take("/") ? ahead.take_digits(1, 2).value_or(0) : 0;
        };
        const std::optional<std::uint64_t> year = ahead.take_digits(4, 4);
        const std::chrono::month month{static_cast<unsigned>(next_part())};
        const std::chrono::day day_of_month{static_cast<unsigned>(next_part())};
        const std::chrono::year_month_day date{std::chrono::year{static_cast<int>(year.value_or(0))}, month,
                                               day_of_month};
        if (!year || !date.ok() || ahead.digits_ahead() != 0) {
            return std::nullopt;
        }
        *this = ahead;
        return std::chrono::sys_days(date).time_since_epoch().count();
    }

    /// "3:12", "03:12:30.5", "3:12 pm" or "3pm". False for anything else, and the text is then of no more
    /// use.
    bool take_clock(TypedTime& time) {
        const std::optional<std::uint64_t> hours = take_digits(1, 2);
        if (!hours) {
            return false;
        }
        time.precision = hour;
        for (const Nanoseconds unit : {minute, second}) {
            if (!take(":")) {
                break;
            }
            const std::uint64_t count = take_digits(2, 2).value_or(60);
            if (count >= 60) {
                return false;
            }
            time.value += count * unit;
            time.precision = unit;
        }
        if (time.precision == second) {
            take_fraction(time);
        }
        skip_spaces();
        if (const bool is_late = take("pm"); is_late || take("am")) {
            time.value += (*hours % 12 + (is_late ? 12 : 0)) * hour;
            return *hours >= 1 && *hours <= 12;
        }
        time.value += *hours * hour;
        return time.precision != hour && time.value <= day;
    }

    /// "Z", "UTC", "+01:00", "-0500" or "UTC+1", if there is one. False for one that is malformed.
    bool take_zone(TypedTime& time) {
        skip_spaces();
        if (take("z") || take("utc") || take("gmt")) {
            time.offset = 0;
        }
        const bool is_west = take("-");
        if (!is_west && !take("+")) {
            return true;
        }
        const std::uint64_t hours = take_digits(1, digits_ahead() == 3 ? 1 : 2).value_or(24);
        const bool has_colon = take(":");
        const std::uint64_t minutes = has_colon || !is_done() ? take_digits(2, 2).value_or(60) : 0;
        time.reads_as_span = is_west && has_colon && !time.offset && time.precision == minute;
        time.offset = (is_west ? -60 : 60) * static_cast<std::int64_t>(hours * 60 + minutes);
        return hours <= 14 && (minutes == 0 || minutes == 30 || minutes == 45);
    }

private:
    std::string_view rest_;
};

/// Seconds since 1970, or by their number of digits its milliseconds, microseconds or nanoseconds.
std::optional<TypedTime> parse_epoch(TimeText text) {
    TypedTime time{.kind = TypedTime::Kind::instant};
    for (std::size_t size = text.digits_ahead(); size > 11 && time.precision > 1; size -= 3) {
        time.precision /= 1000;
    }
    const std::optional<std::uint64_t> count = text.take_digits(1, 19);
    if (!count || *count > INT64_MAX / time.precision) {
        return std::nullopt;
    }
    time.value = *count * time.precision;
    text.take_fraction(time);
    return text.is_done() ? std::optional(time) : std::nullopt;
}

std::optional<TypedTime> parse_calendar(TimeText text, Nanoseconds now) {
    TypedTime time{.kind = TypedTime::Kind::calendar, .date = text.take_date()};
    const bool is_yesterday = !time.date && text.take("yesterday");
    const bool is_named = is_yesterday || (!time.date && text.take("today"));
    bool is_iso = false;
    if (time.date || is_named) {
        text.skip_spaces();
        is_iso = text.take("t");
        time.is_whole_day = !is_iso && !text.take("_") && text.digits_ahead() == 0;
    }
    if ((!time.is_whole_day && !text.take_clock(time)) || !text.take_zone(time) || !text.is_done()) {
        return std::nullopt;
    }
    time.reads_as_span &= !is_iso;
    if (is_named) {
        time.date = time.date_of(now) - (is_yesterday ? 1 : 0);
    }
    return time;
}

std::optional<TypedTime> parse_relative(TypedTime::Kind kind, std::string_view length) {
    const std::optional<Nanoseconds> value = parse_duration(length);
    return value ? std::optional(TypedTime{kind, *value}) : std::nullopt;
}

}  // namespace

std::vector<Nanoseconds> TypedTime::occurrences_on(std::int64_t on_date) const {
    const std::int64_t as_utc = on_date * seconds_per_day + static_cast<std::int64_t>(value / second);
    if (offset) {
        return {instant_of(as_utc - *offset, value % second)};
    }
    std::vector<Nanoseconds> times;
    for (const std::int64_t guess :
         {local_offset(as_utc - seconds_per_day), local_offset(as_utc + seconds_per_day)}) {
        const Nanoseconds time = instant_of(as_utc - guess, value % second);
        if (local_offset(as_utc - guess) == guess && std::ranges::count(times, time) == 0) {
            times.push_back(time);
        }
    }
    return times;
}

std::vector<Nanoseconds> TypedTime::bounds_on(std::int64_t on_date) const {
    if (std::vector<Nanoseconds> times = occurrences_on(on_date); !times.empty()) {
        return times;
    }
    const std::int64_t as_utc = on_date * seconds_per_day + static_cast<std::int64_t>(value / second);
    std::int64_t before = as_utc - seconds_per_day;
    std::int64_t after = as_utc + seconds_per_day;
    while (after - before > 1) {
        const std::int64_t middle = before + (after - before) / 2;
        (middle + local_offset(middle) < as_utc ? before : after) = middle;
    }
    return {instant_of(after, 0)};
}

std::int64_t TypedTime::date_of(Nanoseconds time) const {
    const auto seconds = static_cast<std::int64_t>(time / second);
    return (seconds + (offset ? *offset : local_offset(seconds))) / seconds_per_day;
}

std::optional<TypedTime> parse_typed_time(std::string_view text, Nanoseconds now) {
    const std::string lower = to_lower(trim(text));
    std::string_view rest = lower;
    if (rest.empty()) {
        return TypedTime{};
    }
    if (rest.starts_with("now")) {
        rest = trim(rest.substr(3));
        if (!rest.starts_with('-')) {
            return rest.empty() ? std::optional(TypedTime{TypedTime::Kind::ago}) : std::nullopt;
        }
    }
    if (rest.starts_with('-') || rest.starts_with('+')) {
        return parse_relative(rest[0] == '-' ? TypedTime::Kind::ago : TypedTime::Kind::after, rest.substr(1));
    }
    if (rest.ends_with("ago")) {
        return parse_relative(TypedTime::Kind::ago, rest.substr(0, rest.size() - 3));
    }
    constexpr std::size_t least_digits_of_epoch = 9;
    TimeText cursor(rest);
    return cursor.take("@") || cursor.digits_ahead() >= least_digits_of_epoch ? parse_epoch(cursor)
                                                                              : parse_calendar(cursor, now);
}

}  // namespace op
