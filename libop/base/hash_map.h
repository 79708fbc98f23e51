// The project's hash map, tsl::robin_map, for keys that are numbers or small structs of numbers.
#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace op {

/// Hashes a key's bytes, so the key must have no padding. std::hash would leave numbers as they are, and
/// offsets or ids would then share their low bits.
struct BytewiseHash {
    template <class Key>
    std::size_t operator()(const Key& key) const {
        static_assert(std::has_unique_object_representations_v<Key> &&
                      sizeof(Key) % sizeof(std::uint32_t) == 0);
        static constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
        // A seed that address randomization varies, so that a file cannot be made of colliding keys.
        auto mixed = reinterpret_cast<std::uintptr_t>(&golden_ratio);
        for (const auto word : std::bit_cast<std::array<std::uint32_t, sizeof(Key) / 4>>(key)) {
            mixed = (std::rotl(mixed, 29) ^ word) * golden_ratio;
        }
        return mixed >> 32U;
    }
};

/// An insertion invalidates references. The order of iteration differs from run to run.
template <class Key, class Value>
using HashMap = tsl::robin_map<Key, Value, BytewiseHash>;

template <class Key>
using HashSet = tsl::robin_set<Key, BytewiseHash>;

}  // namespace op
