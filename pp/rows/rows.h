// A report's row, with a cell for each column, and the order of rows.
#pragma once

#include "pp/rows/report_options.h"

namespace op {

struct Row {
    OwnerId owner{};
    PlaceId place{};  ///< For a row with parts, that of one of them.
    Counts counts;
    std::vector<Row> parts;
};

/// The keys that were asked for, followed by the others. `by_place` is false for rows that span images: the
/// application then replaces the image.
[[nodiscard]] std::vector<SortKey> complete_keys(const RowOrder& order, bool by_place = true);

/// Whether one row comes before another.
class RowComparison {
public:
    RowComparison(const Profile& profile, const RowOrder& order);

    bool operator()(const Row& left, const Row& right) const {
        return reversed_ ? precedes(right, left) : precedes(left, right);
    }

private:
    [[nodiscard]] bool precedes(const Row& one, const Row& other) const;

    const Profile* profile_;
    std::vector<SortKey> keys_;
    bool reversed_;
};

/// Whether the row's image is its application's own file.
[[nodiscard]] bool is_in_own_image(const Profile& profile, const Row& row);

}  // namespace op
