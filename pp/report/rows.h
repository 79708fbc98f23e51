// A profile's entries as sorted rows, with a cell for each column.
#pragma once

#include "pp/report/report_options.h"

namespace op {

struct Row {
    OwnerId owner{};
    PlaceId place{};  ///< For a row with parts, that of one of them.
    Counts counts;
    std::vector<Row> parts;
};

/// Whether one row comes before another.
class RowComparison {
public:
    /// `by_place` is false for rows that span images, where the application stands in for the image.
    RowComparison(const Profile& profile, const RowOrder& order, bool by_place = true);

    bool operator()(const Row& left, const Row& right) const {
        return reversed_ ? precedes(right, left) : precedes(left, right);
    }

private:
    [[nodiscard]] bool precedes(const Row& one, const Row& other) const;

    const Profile* profile_;
    std::vector<SortKey> keys_;
    bool reversed_;
    bool by_place_;
};

/// One for each owner and place.
[[nodiscard]] std::vector<Row> flat_rows(const Profile& profile, const RowOrder& order);

/// One for each owner. Its parts are its images.
[[nodiscard]] std::vector<Row> owner_rows(const Profile& profile, const RowOrder& order);

/// One for each owner and function. Its parts are its places, in order of address.
[[nodiscard]] std::vector<Row> function_rows(const Profile& profile, const RowOrder& order);

/// Whether the row's image is its application's own file.
[[nodiscard]] bool is_in_own_image(const Profile& profile, const Row& row);

}  // namespace op
