#include "pp/select/typed_time.h"

#include "libop/base/quantity.h"
#include "libop/base/text.h"

#include <algorithm>
#include <chrono>
#include <regex>

namespace op {
namespace {

constexpr std::int64_t seconds_per_day = 86'400;

/// Time zones come from the C library, as they do where a report prints a time. cctz and Abseil would take a
/// POSIX rule such as TZ=CET-1CEST,M3.5.0,M10.5.0/3 for UTC.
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

// The grammar. A calendar time is a date, a time of day, or both, and then perhaps a zone.
constexpr const char* epoch_pattern = R"((?:@|(?=\d{9}))(\d{1,19})(?:[.,](\d+))?)";
constexpr const char* calendar_pattern =
    R"((?:(?:(\d{4})[-/](\d\d?)[-/](\d\d?)(?!\d)|(today|yesterday))\s*(?:([t_])(?=\d))?)?)"  // 2026-12-25t
    R"((?:(\d\d?)(?::([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?)?\s*([ap]m)?)?)"                 // 3:12:30.5 pm
    R"(\s*(z|utc|gmt)?(?:([-+])(\d\d?)(?:(:?)(00|30|45))?)?)";                               // utc+05:30

/// The groups of calendar_pattern.
namespace time_part {
constexpr std::size_t year = 1, month = 2, day_of_month = 3, day_name = 4, separator = 5;
constexpr std::size_t hours = 6, minutes = 7, seconds = 8, fraction = 9, am_or_pm = 10;
constexpr std::size_t utc = 11, zone_sign = 12, zone_hours = 13, zone_colon = 14, zone_minutes = 15;
}  // namespace time_part

/// 0 for a group that did not match.
unsigned group_value(const std::ssub_match& digits) {
    return static_cast<unsigned>(parse_number(digits.str()).value_or(0));
}

void add_fraction(TypedTime& time, const std::string& digits) {
    for (const char digit : digits) {
        time.value += static_cast<Nanoseconds>(digit - '0') * (time.precision / 10);
        time.precision = std::max<Nanoseconds>(time.precision / 10, 1);
    }
}

/// Seconds since 1970. Longer numbers are milliseconds, microseconds or nanoseconds.
std::optional<TypedTime> parse_epoch(const std::string& digits, const std::string& fraction) {
    TypedTime time{.kind = TypedTime::Kind::instant};
    for (std::size_t size = digits.size(); size > 11; size -= 3) {
        time.precision /= 1000;
    }
    const std::uint64_t count = parse_number(digits).value_or(0);
    time.value = count * time.precision;
    const bool fits = count <= INT64_MAX / time.precision;
    add_fraction(time, fraction);
    return fits ? std::optional(time) : std::nullopt;
}

// Each of the next three fills in its part of `time`, and returns false if that part is out of range.

bool read_time_of_day(const std::smatch& match, TypedTime& time) {
    using namespace time_part;
    time.is_whole_day = !match[hours].matched;
    if (time.is_whole_day) {
        return match[year].matched || match[day_name].matched;
    }
    time.precision = match[minutes].matched ? minute : hour;
    if (match[seconds].matched) {
        time.precision = second;
    }
    time.value = group_value(match[minutes]) * minute + group_value(match[seconds]) * second;
    add_fraction(time, match[fraction]);
    const unsigned count = group_value(match[hours]);
    if (match[am_or_pm].matched) {
        time.value += (count % 12 + (match[am_or_pm] == "pm" ? 12 : 0)) * hour;
        return count >= 1 && count <= 12;
    }
    time.value += count * hour;
    return match[minutes].matched && time.value <= day;
}

bool read_zone(const std::smatch& match, TypedTime& time) {
    using namespace time_part;
    const bool is_west = match[zone_sign] == "-";
    if (match[utc].matched || match[zone_sign].matched) {
        const std::int64_t size = group_value(match[zone_hours]) * 60 + group_value(match[zone_minutes]);
        time.offset = (is_west ? -60 : 60) * size;
    }
    time.looks_like_span = is_west && match[zone_colon] == ":" && time.precision == minute &&
                           !match[utc].matched && match[separator] != "t";
    return group_value(match[zone_hours]) <= 14;
}

/// Call it after read_zone(), since the date of "today" depends on the zone.
bool read_date(const std::smatch& match, Nanoseconds now, TypedTime& time) {
    using namespace time_part;
    if (match[day_name].matched) {
        time.date = time.date_of(now) - (match[day_name] == "yesterday" ? 1 : 0);
    } else if (match[year].matched) {
        const std::chrono::year_month_day date{std::chrono::year(static_cast<int>(group_value(match[year]))),
                                               std::chrono::month(group_value(match[month])),
                                               std::chrono::day(group_value(match[day_of_month]))};
        if (!date.ok()) {
            return false;
        }
        time.date = std::chrono::sys_days(date).time_since_epoch().count();
    }
    return true;
}

std::optional<TypedTime> parse_absolute(const std::string& text, Nanoseconds now) {
    constexpr std::size_t max_length = 128;  // std::regex recurses for each character.
    static const std::regex epoch(epoch_pattern);
    static const std::regex calendar(calendar_pattern);
    if (text.size() > max_length) {
        return std::nullopt;
    }
    std::smatch match;
    if (std::regex_match(text, match, epoch)) {
        return parse_epoch(match[1], match[2]);
    }
    TypedTime time{.kind = TypedTime::Kind::calendar};
    const bool is_valid = std::regex_match(text, match, calendar) && read_time_of_day(match, time) &&
                          read_zone(match, time) && read_date(match, now, time);
    return is_valid ? std::optional(time) : std::nullopt;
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
    // Near a change of the clocks, the offsets of the days before and after differ, and either may apply.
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
    // A binary search for the moment at which the clocks skip this time.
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
    return parse_absolute(lower, now);
}

}  // namespace op
