// The rows of a plain `opreport -l`, of which a long session has millions.
//
// Sorting Rows follows pointers to counts and names at each comparison. Here names are ranked once, and a row
// holds all that its order depends on.
#pragma once

#include "pp/report/rows.h"

#include <span>

namespace op {

struct RankedFunction {
    std::uint64_t weight = 0;
    std::uint64_t samples = 0;
    std::uint32_t image_rank = 0;
    std::uint32_t application_rank = 0;
    std::uint32_t place_rank = 0;
    std::uint32_t owner_rank = 0;
    PlaceId place{};
    OwnerId owner{};
};

/// Whether there is one column and one place for each function, and the order is by cost.
[[nodiscard]] bool can_rank_functions(const Profile& profile, const ReportOptions& options);

/// Those of function_rows() that reach the threshold, in the same order.
[[nodiscard]] std::vector<RankedFunction> rank_functions(const Profile& profile,
                                                         const ReportOptions& options);

/// For one who goes through them in order: it has the names of those that follow fetched from memory.
[[nodiscard]] Row row_at(std::span<const RankedFunction> rows, std::size_t index, const Profile& profile);

}  // namespace op
