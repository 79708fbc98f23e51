#include "daemon/retain/retention_options.h"

#include "libop/base/error.h"
#include "libop/base/text.h"

#include <fmt/format.h>

#include <array>

namespace op {
namespace {

bool is_none(std::string_view value) {
    const std::string word = to_lower(trim(value));
    return word == "none" || word == "off" || word == "unlimited" || word == "never";
}

Error invalid(std::string_view name, std::string_view value, const std::string& cure) {
    return Error(fmt::format("'{}' is not a valid value for {}", value, name), cure);
}

void set_max_size(RetentionOptions& options, std::string_view name, std::string_view value) {
    constexpr std::uint64_t least = std::uint64_t{1} << 20U;
    const std::optional<std::uint64_t> size = is_none(value) ? 0 : parse_size(value);
    if (!size || (*size != 0 && *size < least)) {
        throw invalid(name, value, "Give a size of at least 1M, with its unit, as in 500M or 2G; or 'none'.");
    }
    options.max_size = *size;
}

std::optional<Nanoseconds> parse_age(std::string_view value) {
    const std::optional<Nanoseconds> age = is_none(value) ? 0 : parse_duration(value);
    return age && (*age == 0 || *age >= second) ? age : std::nullopt;
}

void set_max_age(RetentionOptions& options, std::string_view name, std::string_view value) {
    const std::optional<Nanoseconds> age = parse_age(value);
    if (!age) {
        throw invalid(name, value, "Give a time of at least 1s, as in 90m, 12h or 7d; or 'none'.");
    }
    options.max_age = *age;
}

void set_coarsening(RetentionOptions& options, std::string_view name, std::string_view value) {
    const std::vector<std::string> ages = split_list(is_none(value) ? "0,0" : value);
    const std::optional<Nanoseconds> minutes = ages.size() == 2 ? parse_age(ages[0]) : std::nullopt;
    const std::optional<Nanoseconds> hours = ages.size() == 2 ? parse_age(ages[1]) : std::nullopt;
    if (!minutes || !hours || (*hours != 0 && (*minutes == 0 || *hours < *minutes))) {
        throw invalid(name, value, "Give two ages of at least 1s, the lower first, as in 10m,1d; or 'none'.");
    }
    options.minutes_from = *minutes;
    options.hours_from = *hours;
}

std::string age_text(Nanoseconds age) {
    return age == 0 ? "none" : format_duration(age);
}

constexpr std::array<RetentionSetting, 3> settings{{
    {"max-size", "MAX_SIZE", "Max size", "SIZE",
     "drop the oldest samples to keep the session folder within SIZE (the daemon's default: 1G)",
     set_max_size,
     [](const RetentionOptions& options) {
         return options.max_size == 0 ? "none" : format_size(options.max_size);
     }},
    {"max-age", "MAX_AGE", "Max age", "AGE", "drop samples that are older than AGE, such as 12h or 7d",
     set_max_age, [](const RetentionOptions& options) { return age_text(options.max_age); }},
    {"coarsen", "COARSEN", "Windows coarsen at", "AGE,AGE",
     "when windows of a second become minutes, and when hours (default 10m,1d)", set_coarsening,
     [](const RetentionOptions& options) {
         return age_text(options.minutes_from) + "," + age_text(options.hours_from);
     }},
}};

}  // namespace

std::span<const RetentionSetting> retention_settings() {
    return settings;
}

}  // namespace op
