// Parses and formats sizes and durations.
#pragma once

#include "libop/base/clock.h"

#include <optional>
#include <string>
#include <string_view>

namespace op {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;

inline constexpr Nanoseconds minute = 60 * second;
inline constexpr Nanoseconds hour = 60 * minute;
inline constexpr Nanoseconds day = 24 * hour;

/// Parses "512M", "1.5 GiB" or "4096", in any letter case. Units are powers of 1024, and a bare number is in
/// `default_unit`. Empty if `text` is not a size.
[[nodiscard]] std::optional<std::uint64_t> parse_size(std::string_view text, std::uint64_t default_unit = 1);

/// Parses "90s", "1h30m", "2 weeks" or "0.5". A bare number is seconds. Empty if `text` is not a duration.
[[nodiscard]] std::optional<Nanoseconds> parse_duration(std::string_view text);

// These do not round, so parsing the result gives the same value back.
[[nodiscard]] std::string format_size(std::uint64_t bytes);
[[nodiscard]] std::string format_duration(Nanoseconds length);

}  // namespace op
