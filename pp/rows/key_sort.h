// Sorts millions of things by a series of numbers.
//
// A comparison would follow pointers to both things each time. Here each one's first key is fetched once, and
// a later key only where the earlier ones tie.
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

/// Sets the key of each from its id. It is called on several threads at once.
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

/// Lowest first. Those that tie in every key are in order of id. Their keys then mean nothing.
void sort_by_keys(std::span<Keyed> items, std::span<const KeySetter> keys);

}  // namespace op
