// Gives each distinct key one item in a vector, in order of first use.
#pragma once

#include "libop/base/hash_map.h"

#include <vector>

namespace op {

/// Two 32-bit numbers or ids, as the key of a HashMap.
template <class First, class Second = First>
struct KeyPair {
    First first{};
    Second second{};

    friend bool operator==(const KeyPair&, const KeyPair&) = default;
};

/// The position of `key`'s item. If `positions` lacks the key, it first appends what `make` returns.
template <class Map, class Item, class Make>
std::uint32_t intern(Map& positions, const typename Map::key_type& key, std::vector<Item>& items, Make make) {
    const auto [found, is_new] = positions.try_emplace(key, static_cast<std::uint32_t>(items.size()));
    if (is_new) {
        items.push_back(make());
    }
    return found->second;
}

}  // namespace op
