// Sizes and lengths of time, as people type and read them.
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

/// "512M", "1.5 GiB", "4096": in any letter case, and every unit a power of 1024. Empty if it is no size.
[[nodiscard]] std::optional<std::uint64_t> parse_size(std::string_view text, std::uint64_t default_unit = 1);

/// "90s", "1h30m", "2 weeks", "0.5": a bare number is seconds. Empty if it is no length of time.
[[nodiscard]] std::optional<Nanoseconds> parse_duration(std::string_view text);

// These two are exact, so the parsers give the same value back.
[[nodiscard]] std::string format_size(std::uint64_t bytes);
[[nodiscard]] std::string format_duration(Nanoseconds length);

}  // namespace op
