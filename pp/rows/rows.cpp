#include "pp/rows/rows.h"

#include <algorithm>
#include <tuple>

namespace op {
namespace {

std::strong_ordering compare(const Profile& profile, SortKey key, const Row& left, const Row& right) {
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
            return by(image);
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

}  // namespace

std::vector<SortKey> complete_keys(const RowOrder& order, bool by_place) {
    std::vector<SortKey> all = order.keys;
    all.insert(all.end(), {SortKey::sample, SortKey::image, SortKey::application, SortKey::symbol,
                           SortKey::line, SortKey::address});
    std::ranges::replace(all, SortKey::image, by_place ? SortKey::image : SortKey::application);
    std::vector<SortKey> keys;
    for (const SortKey key : all) {
        if (std::ranges::find(keys, key) == keys.end()) {
            keys.push_back(key);
        }
    }
    return keys;
}

RowComparison::RowComparison(const Profile& profile, const RowOrder& order)
    : profile_(&profile), keys_(complete_keys(order)), reversed_(order.reversed) {}

bool RowComparison::precedes(const Row& one, const Row& other) const {
    for (const SortKey key : keys_) {
        if (const auto result = compare(*profile_, key, one, other); std::is_neq(result)) {
            return std::is_lt(result);
        }
    }
    return std::tie(profile_->owners[one.owner], one.place) <
           std::tie(profile_->owners[other.owner], other.place);
}

bool is_in_own_image(const Profile& profile, const Row& row) {
    return profile.image_paths[profile.places[row.place].image] == profile.owners[row.owner].application;
}

}  // namespace op
