#include "pp/rows/key_sort.h"

#include "pp/profile/heap.h"

#include <boost/sort/pdqsort/pdqsort.hpp>

#include <algorithm>

namespace op {
namespace {

using Items = std::span<Keyed>;

/// The last key must have no ties.
void sort_from_key(Items items, std::span<const KeySetter> keys) {
    keys.front()(items);
    boost::sort::pdqsort_branchless(items.begin(), items.end(),
                                    [](const Keyed& one, const Keyed& other) { return one.key < other.key; });
    for (auto next = items.begin(); next != items.end();) {
        const auto first = next;
        next =
            std::find_if(first + 1, items.end(), [&](const Keyed& item) { return item.key != first->key; });
        if (const Items tied(first, next); tied.size() > 1) {
            sort_from_key(tied, keys.subspan(1));
        }
    }
}

}  // namespace

std::vector<Keyed> first_ids(std::size_t count) {
    std::vector<Keyed> items;
    reserve_large(items, count);
    for (std::uint32_t id = 0; id < count; ++id) {
        items.push_back({.id = id});
    }
    return items;
}

void sort_by_keys(Items items, std::span<const KeySetter> keys) {
    std::vector<KeySetter> with_id(keys.begin(), keys.end());
    with_id.push_back(keyed_by([](std::uint32_t id) { return id; }));
    sort_from_key(items, with_id);
}

}  // namespace op
