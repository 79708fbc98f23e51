#include "libop/base/quantity.h"

#include "libop/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace op {
namespace {

struct Unit {
    std::string_view name;
    std::string_view other_names;  ///< Separated by spaces.
    std::uint64_t value;
};

constexpr std::array<Unit, 5> size_units{{{"TiB", "t tb", std::uint64_t{1} << 40U},
                                          {"GiB", "g gb", std::uint64_t{1} << 30U},
                                          {"MiB", "m mb", std::uint64_t{1} << 20U},
                                          {"KiB", "k kb", std::uint64_t{1} << 10U},
                                          {"B", "byte bytes", 1}}};

constexpr std::array<Unit, 7> time_units{{{"w", "week weeks", 7 * day},
                                          {"d", "day days", day},
                                          {"h", "hr hrs hour hours", hour},
                                          {"m", "min mins minute minutes", minute},
                                          {"s", "sec secs second seconds", second},
                                          {"ms", "msec", millisecond},
                                          {"ns", "nsec", 1}}};

std::string_view take_while_in(std::string_view& text, std::string_view letters) {
    text = trim(text);
    const std::string_view taken = text.substr(0, text.find_first_not_of(letters));
    text.remove_prefix(taken.size());
    return taken;
}

/// Removes a number and its unit from the front of `text`, which is in lower case.
std::optional<std::uint64_t> take_quantity(std::string_view& text, std::span<const Unit> units,
                                           std::optional<std::uint64_t> default_unit) {
    const std::string_view digits = take_while_in(text, "0123456789.");
    const std::string_view name = take_while_in(text, "abcdefghijklmnopqrstuvwxyz");
    const auto unit = std::ranges::find_if(units, [&](const Unit& known) {
        return to_lower(known.name) == name || std::ranges::count(split(known.other_names, ' '), name) != 0;
    });
    const std::optional<std::uint64_t> fallback = name.empty() ? default_unit : std::nullopt;
    const std::optional<std::uint64_t> scale = unit != units.end() ? unit->value : fallback;
    long double number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    if (!scale || error != std::errc{} || end != digits.end() || number * *scale > INT64_MAX) {
        return std::nullopt;
    }
    return static_cast<std::uint64_t>(std::llround(number * *scale));
}

const Unit& largest_whole_unit(std::uint64_t amount, std::span<const Unit> units) {
    return *std::ranges::find_if(units, [amount](const Unit& unit) { return amount % unit.value == 0; });
}

}  // namespace

std::optional<std::uint64_t> parse_size(std::string_view text, std::uint64_t default_unit) {
    const std::string lower = to_lower(text);
    std::string_view rest = lower;
    const std::optional<std::uint64_t> size = take_quantity(rest, size_units, default_unit);
    return trim(rest).empty() ? size : std::nullopt;
}

std::optional<Nanoseconds> parse_duration(std::string_view text) {
    if (trim(text).ends_with('M')) {  // systemd reads M as months. A wrong guess would drop samples.
        return std::nullopt;
    }
    const std::string lower = to_lower(text);
    std::string_view rest = lower;
    // The unit may be left out only if there is a single number: "1h30" is ambiguous.
    const bool is_bare = trim(rest).find_first_not_of("0123456789.") == std::string_view::npos;
    Nanoseconds total = 0;
    do {
        const std::optional<Nanoseconds> part =
            take_quantity(rest, time_units, is_bare ? std::optional(second) : std::nullopt);
        if (!part || *part > INT64_MAX - total) {
            return std::nullopt;
        }
        total += *part;
    } while (!trim(rest).empty());
    return total;
}

std::string format_size(std::uint64_t bytes) {
    const Unit& unit = largest_whole_unit(bytes, size_units);
    return bytes == 0 ? "0" : fmt::format("{}{}", bytes / unit.value, unit.name);
}

std::string format_duration(Nanoseconds length) {
    const Unit& unit = largest_whole_unit(length, time_units);
    return length == 0 ? "0" : fmt::format("{}{}", length / unit.value, unit.name);
}

}  // namespace op
