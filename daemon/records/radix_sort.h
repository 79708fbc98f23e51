// Sorting without comparisons, for the two places where every sample is sorted.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace op {

/// Stable, by the 64 bits of `key_of(item)`. Bits that are alike in all keys cost nothing. `spare` is room to
/// work in, which is worth keeping for the next call.
template <class Item, class KeyOf>
void radix_sort(std::vector<Item>& items, std::vector<Item>& spare, KeyOf key_of) {
    if (std::ranges::is_sorted(items, {}, key_of)) {
        return;
    }
    constexpr std::size_t fewest_worth_it = 256;
    if (items.size() < fewest_worth_it) {
        std::ranges::stable_sort(items, {}, key_of);
        return;
    }
    const std::uint64_t first = key_of(items.front());
    std::uint64_t varying = 0;
    for (const Item& item : items) {
        varying |= key_of(item) ^ first;
    }
    spare.resize(items.size());
    constexpr std::uint64_t digit_mask = 0x7ff;
    while (varying != 0) {
        const int shift = std::countr_zero(varying);
        varying &= ~(digit_mask << shift);
        std::array<std::size_t, digit_mask + 1> places{};
        for (const Item& item : items) {
            ++places[key_of(item) >> shift & digit_mask];
        }
        std::size_t total = 0;
        for (std::size_t& place : places) {
            place = std::exchange(total, total + place);
        }
        for (const Item& item : items) {
            spare[places[key_of(item) >> shift & digit_mask]++] = item;
        }
        items.swap(spare);
    }
}

}  // namespace op
