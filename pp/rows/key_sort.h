// Sorts millions of rows by a series of numeric keys, with Boost.Sort.
//
// A comparison function would follow pointers to both rows each time. Here the first key is fetched once for
// each row, and later keys only where earlier ones tie.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace op {

struct [[gnu::packed]] Keyed {
    std::uint64_t key = 0;
    std::uint32_t id = 0;
};

/// Sets the key of each item from its id.
using KeySetter = std::function<void(std::span<Keyed>)>;

template <class KeyOf>
KeySetter keyed_by(const KeyOf& key_of) {
    return [key_of](std::span<Keyed> items) {
        for (Keyed& item : items) {
            item.key = key_of(item.id);
        }
    };
}

/// The ids from 0 up to `count`.
[[nodiscard]] std::vector<Keyed> first_ids(std::size_t count);

/// Lowest first, and by id if all keys tie. Afterwards `key` is meaningless.
void sort_by_keys(std::span<Keyed> items, std::span<const KeySetter> keys);

}  // namespace op
