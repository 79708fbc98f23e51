// How long a session's detail lasts, and how large its folder may grow.
#pragma once

#include "libop/base/quantity.h"

#include <span>

namespace op {

inline constexpr std::uint64_t daemon_max_size = std::uint64_t{1} << 30U;

/// 0 is no bound, or never.
struct RetentionOptions {
    std::uint64_t max_size = 0;
    Nanoseconds max_age = 0;
    Nanoseconds minutes_from = 10 * minute;  ///< The age at which windows become a minute long.
    Nanoseconds hours_from = day;

    [[nodiscard]] bool is_bounded() const { return max_size != 0 || max_age != 0; }

    friend bool operator==(const RetentionOptions&, const RetentionOptions&) = default;
};

/// One option, on a command line and in daemonrc.
struct RetentionSetting {
    const char* flag;
    const char* key;
    const char* label;
    const char* value_name;
    const char* help;
    /// Throws for a bad value, calling the option `name`.
    void (*set)(RetentionOptions& options, std::string_view name, std::string_view value);
    std::string (*get)(const RetentionOptions& options);
};

[[nodiscard]] std::span<const RetentionSetting> retention_settings();

}  // namespace op
