#include "pp/report/rows.h"

#include "pp/query/flat_map.h"

#include <algorithm>
#include <tuple>

namespace op {
namespace {

struct RowKey {
    OwnerId owner{};
    std::uint32_t subject = 0;

    friend bool operator==(const RowKey&, const RowKey&) = default;
};

/// Finds or adds the row for each key.
class RowList {
public:
    Row& at(const RowKey& key, PlaceId place) {
        std::size_t& position = positions_[key];
        if (position == 0) {
            rows_.push_back({key.owner, place});
            position = rows_.size();
        }
        return rows_[position - 1];
    }

    std::vector<Row> take() { return std::move(rows_); }

private:
    FlatMap<RowKey, std::size_t> positions_;
    std::vector<Row> rows_;
};

std::vector<Row> rows_by_place(const Profile& profile) {
    RowList rows;
    for (const Entry& entry : profile.entries) {
        Counts& counts = rows.at({entry.owner, number_of(entry.place)}, entry.place).counts;
        counts.resize(profile.columns.size());
        counts[entry.column] += entry.count;
    }
    return rows.take();
}

std::vector<Row> nest(const Profile& profile, bool by_function) {
    RowList rows;
    for (Row& part : rows_by_place(profile)) {
        const std::uint32_t subject = by_function ? number_of(profile.places[part.place].function) : 0;
        Row& row = rows.at({part.owner, subject}, part.place);
        add_counts(row.counts, part.counts);
        row.parts.push_back(std::move(part));
    }
    return rows.take();
}

std::strong_ordering compare(const Profile& profile, SortKey key, bool by_place, const Row& left,
                             const Row& right) {
    const auto by = [&](auto value_of) { return value_of(left) <=> value_of(right); };
    const auto function = [&](const Row& row) -> const Function& {
        return profile.functions[profile.places[row.place].function];
    };
    const auto application = [&](const Row& row) {
        return std::tie(profile.texts[profile.owners[row.owner].application]);
    };
    const auto image = [&](const Row& row) {
        return std::tie(profile.session.images[profile.places[row.place].image].path);
    };
    switch (key) {
        case SortKey::sample:
            return compare_cost(right.counts, left.counts);
        case SortKey::image:
            return by_place ? by(image) : by(application);
        case SortKey::application:
            return by(application);
        case SortKey::symbol:
            return by([&](const Row& row) { return std::tie(function(row).name); });
        case SortKey::line:
            return by([&](const Row& row) {
                return std::tie(profile.texts[function(row).entry.file], function(row).entry.number);
            });
        case SortKey::address:
            break;
    }
    return by(
        [&](const Row& row) { return std::tie(function(row).address, profile.places[row.place].address); });
}

void sort_rows(std::vector<Row>& rows, const Profile& profile, const RowOrder& order, bool by_place) {
    const RowComparison comparison(profile, order, by_place);
    std::ranges::sort(rows, std::cref(comparison));
}

}  // namespace

RowComparison::RowComparison(const Profile& profile, const RowOrder& order, bool by_place)
    : profile_(&profile), keys_(order.keys), reversed_(order.reversed), by_place_(by_place) {
    keys_.insert(keys_.end(), {SortKey::sample, SortKey::image, SortKey::application, SortKey::symbol,
                               SortKey::line, SortKey::address});
}

bool RowComparison::precedes(const Row& one, const Row& other) const {
    for (const SortKey key : keys_) {
        if (const auto result = compare(*profile_, key, by_place_, one, other); std::is_neq(result)) {
            return std::is_lt(result);
        }
    }
    return std::tie(profile_->owners[one.owner], one.place) <
           std::tie(profile_->owners[other.owner], other.place);
}

std::vector<Row> flat_rows(const Profile& profile, const RowOrder& order) {
    std::vector<Row> rows = rows_by_place(profile);
    sort_rows(rows, profile, order, true);
    return rows;
}

std::vector<Row> owner_rows(const Profile& profile, const RowOrder& order) {
    std::vector<Row> rows = nest(profile, false);
    sort_rows(rows, profile, order, false);
    for (Row& row : rows) {
        sort_rows(row.parts, profile, order, true);
    }
    return rows;
}

std::vector<Row> function_rows(const Profile& profile, const RowOrder& order) {
    std::vector<Row> rows = nest(profile, true);
    for (Row& row : rows) {
        std::ranges::sort(row.parts, {}, [&](const Row& part) { return profile.places[part.place].address; });
    }
    sort_rows(rows, profile, order, true);
    return rows;
}

bool is_in_own_image(const Profile& profile, const Row& row) {
    return profile.image_paths[profile.places[row.place].image] == profile.owners[row.owner].application;
}

}  // namespace op
