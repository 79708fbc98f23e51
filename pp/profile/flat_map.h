// The hash map that every sample row passes through: two arrays, and no allocation for an entry.
#pragma once

#include "pp/profile/heap.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace op {

/// Keys are hashed by their bytes, so they can have no padding. Entries stay in order of insertion.
template <class Key, class Value>
class FlatMap {
    static_assert(std::has_unique_object_representations_v<Key> && sizeof(Key) % sizeof(std::uint32_t) == 0);

public:
    /// Adds a default value if need be. The reference lasts until the next addition.
    Value& operator[](const Key& key) { return at(key, hash(key)); }

    /// As `map[key] += value` for each. A large map is slow only in waiting for memory, and here those waits
    /// overlap.
    void add_all(std::span<const std::pair<Key, Value>> additions) {
        std::array<std::uint32_t, 64> hashes;
        while (!additions.empty()) {
            make_room();
            const std::size_t count = std::min(additions.size(), hashes.size());
            for (std::size_t i = 0; i < count; ++i) {
                hashes[i] = hash(additions[i].first);
                prefetch(&slots_[hashes[i] & mask_]);
            }
            for (std::size_t i = 0; i < count && !entries_.empty(); ++i) {
                const std::uint32_t slot = slots_[hashes[i] & mask_];
                const auto& entry = entries_[may_hold(slot, hashes[i]) ? std::max(slot & mask_, 1U) - 1 : 0];
                prefetch(&entry);
                prefetch(reinterpret_cast<const char*>(&entry + 1) - 1);
            }
            for (std::size_t i = 0; i < count; ++i) {
                at(additions[i].first, hashes[i]) += additions[i].second;
            }
            additions = additions.subspan(count);
        }
    }

    /// Keeps its room, and expects about as many again.
    void clear() {
        slots_.assign(std::min(slots_.size(), std::bit_ceil(2 * entries_.size() + 16)), 0);
        mask_ = static_cast<std::uint32_t>(slots_.size() - 1);
        entries_.clear();
    }

    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    [[nodiscard]] auto begin() const { return entries_.begin(); }
    [[nodiscard]] auto end() const { return entries_.end(); }
    /// Only values may be changed through these.
    [[nodiscard]] auto begin() { return entries_.begin(); }
    [[nodiscard]] auto end() { return entries_.end(); }

private:
    static std::uint32_t hash(const Key& key) {
        constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
        std::uint64_t mixed = 0;
        for (const auto word : std::bit_cast<std::array<std::uint32_t, sizeof(Key) / 4>>(key)) {
            mixed = (std::rotl(mixed, 29) ^ word) * golden_ratio;
        }
        return static_cast<std::uint32_t>(mixed >> 32U);
    }

    [[nodiscard]] bool may_hold(std::uint32_t slot, std::uint32_t hashed) const {
        return (slot ^ hashed) <= mask_;
    }

    Value& at(const Key& key, std::uint32_t hashed) {
        make_room();
        std::uint32_t index = hashed & mask_;
        for (; slots_[index] != 0; index = (index + 1) & mask_) {
            if (auto& entry = entries_[(slots_[index] & mask_) - 1];
                may_hold(slots_[index], hashed) && entry.first == key) {
                return entry.second;
            }
        }
        entries_.emplace_back(key, Value{});
        slots_[index] = (hashed & ~mask_) | static_cast<std::uint32_t>(entries_.size());
        return entries_.back().second;
    }

    void make_room() {
        if (entries_.size() * 2 >= slots_.size()) {
            grow();
        }
    }

    void grow() {
        const std::size_t size = slots_.empty() ? 16 : slots_.size() * 2;
        slots_.clear();
        reserve_large(slots_, size);
        slots_.resize(size);
        mask_ = static_cast<std::uint32_t>(size - 1);
        std::uint32_t position = 0;
        for (const auto& entry : entries_) {
            const std::uint32_t hashed = hash(entry.first);
            std::uint32_t index = hashed & mask_;
            while (slots_[index] != 0) {
                index = (index + 1) & mask_;
            }
            slots_[index] = (hashed & ~mask_) | ++position;
        }
    }

    /// Within `mask_`, one more than a position in `entries_`; above it, the rest of that key's hash. 0 if
    /// free.
    std::vector<std::uint32_t> slots_;
    std::uint32_t mask_ = 0;
    std::vector<std::pair<Key, Value>> entries_;
};

}  // namespace op
