// How long a session keeps its detail, and how large its directory may grow.
#pragma once

#include "libop/base/quantity.h"

namespace op {

/// The ages at which windows are merged into minutes, and into hours. 0 for never.
struct Coarsening {
    Nanoseconds minutes_from = 10 * minute;
    Nanoseconds hours_from = day;

    friend bool operator==(const Coarsening&, const Coarsening&) = default;
};

struct RetentionOptions {
    std::uint64_t max_size = 0;  ///< 0 for no limit.
    Nanoseconds max_age = 0;     ///< 0 for no limit.
    Coarsening coarsening;

    [[nodiscard]] bool is_bounded() const { return max_size != 0 || max_age != 0; }

    friend bool operator==(const RetentionOptions&, const RetentionOptions&) = default;
};

}  // namespace op
