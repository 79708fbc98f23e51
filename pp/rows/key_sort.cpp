#include "pp/rows/key_sort.h"

#include "libop/base/parallel.h"
#include "pp/profile/heap.h"

#include <boost/sort/pdqsort/pdqsort.hpp>

#include <algorithm>
#include <array>

namespace op {
namespace {

using Items = std::span<Keyed>;

constexpr std::size_t max_items_per_job = 32768;
constexpr auto has_lower_key = [](const Keyed& one, const Keyed& other) { return one.key < other.key; };

/// Their keys are set. `later_keys` settle the ties.
void sort_keyed(Items items,
                std::span<const KeySetter> later_keys) {  // NOLINT(misc-no-recursion): once a key.
    boost::sort::pdqsort_branchless(items.begin(), items.end(), has_lower_key);
    for (auto next = items.begin(); next != items.end();) {
        const auto first = next;
        next =
            std::find_if(first + 1, items.end(), [&](const Keyed& item) { return item.key != first->key; });
        if (const Items tied(first, next); tied.size() > 1) {
            later_keys.front()(tied);
            sort_keyed(tied, later_keys.subspan(1));
        }
    }
}

/// Puts the lower keys first, and returns how many those are: about half. Equal keys stay together.
std::size_t halve(Items items) {
    std::array<Keyed, 255> some;
    for (std::size_t i = 0; i < some.size(); ++i) {
        some.at(i) = items[i * items.size() / some.size()];
    }
    std::ranges::sort(some, has_lower_key);
    const Keyed middle = some[some.size() / 2];
    std::size_t lower = 0;
    for (Keyed& item : items) {  // Unlike std::partition(), this has no branch to mispredict.
        std::swap(item, items[lower]);
        lower += has_lower_key(items[lower], middle) ? 1U : 0U;
    }
    return lower;
}

/// Parts that can be sorted each by itself.
std::vector<Items> divide(Items items) {
    constexpr int halvings = 4;
    std::vector<Items> parts{items};
    for (int i = 0; i < halvings; ++i) {
        std::vector<Items> halves;
        run_in_order(parts.size(), [&](std::size_t index) -> LastStep {
            const Items part = parts[index];
            return [&halves, part, lower = part.size() > max_items_per_job ? halve(part) : 0] {
                halves.insert(halves.end(), {part.first(lower), part.subspan(lower)});
            };
        });
        std::erase_if(halves, [](Items part) { return part.empty(); });
        parts = std::move(halves);
    }
    return parts;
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
    std::vector<KeySetter> later_keys(keys.begin() + 1, keys.end());
    later_keys.push_back(keyed_by([](std::uint32_t id) { return id; }));
    run_in_order((items.size() + max_items_per_job - 1) / max_items_per_job, [&](std::size_t index) {
        const Items rest = items.subspan(index * max_items_per_job);
        keys.front()(rest.first(std::min(rest.size(), max_items_per_job)));
        return LastStep{};
    });
    const std::vector<Items> parts = divide(items);
    run_in_order(parts.size(), [&](std::size_t index) {
        sort_keyed(parts[index], later_keys);
        return LastStep{};
    });
}

}  // namespace op
