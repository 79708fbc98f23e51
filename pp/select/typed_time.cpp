#include "pp/select/typed_time.h"

#include "libop/base/quantity.h"
#include "libop/base/text.h"

#include <algorithm>
#include <ctime>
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

/// Seconds since 1970 for a time in UTC, if all of `text` has that strptime() format.
std::optional<std::int64_t> parse_as(const std::string& text, const char* format) {
    std::tm fields{.tm_mday = 1, .tm_year = 70};
    const char* end = strptime(text.c_str(), format, &fields);
    const int day_of_month = fields.tm_mday;
    const std::int64_t seconds = timegm(&fields);  // It moves February 30 into March.
    return end != nullptr && *end == '\0' && fields.tm_mday == day_of_month ? std::optional(seconds)
                                                                            : std::nullopt;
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

std::optional<TypedTime> parse_time_of_day(const std::string& text) {
    struct Form {
        const char* format;
        Nanoseconds precision;
        Nanoseconds base = 0;
    };
    for (const auto& [format, precision, base] : {Form{"%H:%M", minute},
                                                  {"%H:%M:%S", second},
                                                  {"%I%p", hour},
                                                  {"%I:%M%p", minute},
                                                  {"%I:%M:%S%p", second},
                                                  {"24:00", minute, day},
                                                  {"24:00:00", second, day}}) {
        if (const std::optional<std::int64_t> seconds = parse_as(text, format)) {
            return TypedTime{TypedTime::Kind::calendar, base + static_cast<Nanoseconds>(*seconds) * second,
                             precision};
        }
    }
    return std::nullopt;
}

/// A date, a time of day, or both, and then perhaps a zone.
std::optional<TypedTime> parse_calendar(const std::string& text, Nanoseconds now) {
    // strptime() has no fractions and few zones, and would take "03:1". So a pattern finds the parts.
    static const std::regex pattern(
        R"((?:(\d{4}[-/]\d\d?[-/]\d\d?(?!\d)|today|yesterday)\s*([t_](?=\d))?)?)"  // 2026-12-25t
        R"((?:(\d\d?(?::[0-5]\d){0,2})(?:[.,](\d+))?\s*([ap]m)?)?)"                // 3:12:30.5 pm
        R"(\s*(z|utc|gmt)?(?:([-+])(0?\d|1[0-4])(?:(:?)(00|30|45))?)?)");          // utc+05:30
    enum Part : std::uint8_t { date = 1, joiner, clock, fraction, am_pm, utc, sign, hours, colon, minutes };
    std::smatch match;
    if (!std::regex_match(text, match, pattern) || !(match[date].matched || match[clock].matched)) {
        return std::nullopt;
    }
    std::optional<TypedTime> time = match[clock].matched
                                        ? parse_time_of_day(match.str(clock) + match.str(am_pm))
                                        : TypedTime{.kind = TypedTime::Kind::calendar, .is_whole_day = true};
    if (!time || (match[fraction].matched && time->precision != second)) {
        return std::nullopt;
    }
    add_fraction(*time, match[fraction]);
    if (match[utc].matched || match[sign].matched) {
        const auto size =
            parse_number(match.str(hours)).value_or(0) * 60 + parse_number(match.str(minutes)).value_or(0);
        time->offset = (match[sign] == "-" ? -60 : 60) * static_cast<std::int64_t>(size);
    }
    time->looks_like_span = match[sign] == "-" && match[colon] == ":" && time->precision == minute &&
                            !match[utc].matched && match[joiner] != "t";
    std::string day_text = match[date];
    std::ranges::replace(day_text, '/', '-');
    if (day_text == "today" || day_text == "yesterday") {
        time->date = time->date_of(now) - (day_text == "yesterday" ? 1 : 0);
    } else if (const std::optional<std::int64_t> midnight = parse_as(day_text, "%Y-%m-%d")) {
        time->date = *midnight / seconds_per_day;
    }
    return time->value <= day && time->date.has_value() == match[date].matched ? time : std::nullopt;
}

std::optional<TypedTime> parse_absolute(const std::string& text, Nanoseconds now) {
    constexpr std::size_t max_length = 128;  // std::regex recurses for each character.
    static const std::regex epoch(R"((?:@|(?=\d{9}))(\d{1,19})(?:[.,](\d+))?)");
    if (text.size() > max_length) {
        return std::nullopt;
    }
    std::smatch match;
    return std::regex_match(text, match, epoch) ? parse_epoch(match[1], match[2]) : parse_calendar(text, now);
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
