// The hash map that every sample row passes through: two arrays, and no allocation for an entry.
#pragma once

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
        std::array<std::uint64_t, 64> hashes;
        while (!additions.empty()) {
            make_room();
            const std::size_t count = std::min(additions.size(), hashes.size());
            const std::size_t mask = slots_.size() - 1;
            for (std::size_t i = 0; i < count; ++i) {
                hashes[i] = hash(additions[i].first);
                __builtin_prefetch(&slots_[hashes[i] & mask]);
            }
            for (std::size_t i = 0; i < count && !entries_.empty(); ++i) {
                const auto& entry = entries_[std::max(slots_[hashes[i] & mask], 1U) - 1];
                __builtin_prefetch(&entry);
                __builtin_prefetch(reinterpret_cast<const char*>(&entry + 1) - 1);
            }
            for (std::size_t i = 0; i < count; ++i) {
                at(additions[i].first, hashes[i]) += additions[i].second;
            }
            additions = additions.subspan(count);
        }
    }

    /// Keeps its room.
    void clear() {
        slots_.clear();
        entries_.clear();
    }

    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    [[nodiscard]] auto begin() const { return entries_.begin(); }
    [[nodiscard]] auto end() const { return entries_.end(); }
    /// Only values may be changed through these.
    [[nodiscard]] auto begin() { return entries_.begin(); }
    [[nodiscard]] auto end() { return entries_.end(); }

private:
    static std::uint64_t hash(const Key& key) {
        constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
        std::uint64_t mixed = 0;
        for (const auto word : std::bit_cast<std::array<std::uint32_t, sizeof(Key) / 4>>(key)) {
            mixed = (std::rotl(mixed, 29) ^ word) * golden_ratio;
        }
        return mixed >> 32U;
    }

    Value& at(const Key& key, std::uint64_t hashed) {
        make_room();
        std::uint32_t& slot = slot_of(key, hashed);
        if (slot == 0) {
            entries_.emplace_back(key, Value{});
            slot = static_cast<std::uint32_t>(entries_.size());
        }
        return entries_[slot - 1].second;
    }

    std::uint32_t& slot_of(const Key& key, std::uint64_t hashed) {
        const std::size_t mask = slots_.size() - 1;
        std::size_t index = hashed & mask;
        while (slots_[index] != 0 && entries_[slots_[index] - 1].first != key) {
            index = (index + 1) & mask;
        }
        return slots_[index];
    }

    void make_room() {
        if (entries_.size() * 2 >= slots_.size()) {
            grow();
        }
    }

    void grow() {
        slots_.assign(slots_.empty() ? 16 : slots_.size() * 2, 0);
        const std::size_t mask = slots_.size() - 1;
        std::uint32_t position = 0;
        for (const auto& entry : entries_) {
            std::size_t index = hash(entry.first) & mask;
            while (slots_[index] != 0) {
                index = (index + 1) & mask;
            }
            slots_[index] = ++position;
        }
    }

    std::vector<std::uint32_t> slots_;  ///< One more than a position in `entries_`, or 0 if free.
    std::vector<std::pair<Key, Value>> entries_;
};

}  // namespace op
