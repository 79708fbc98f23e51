// A vector with a HashMap for an index. A report that iterates over a map must not depend on the hash.
#pragma once

#include "libop/base/hash_map.h"

#include <utility>
#include <vector>

namespace op {

/// Iterates in order of insertion.
template <class Key, class Value>
class OrderedMap {
public:
    /// Adds a default value if need be. The reference is valid until the next insertion.
    Value& operator[](const Key& key) {
        const auto [position, is_new] =
            positions_.try_emplace(key, static_cast<std::uint32_t>(entries_.size()));
        return is_new ? entries_.emplace_back(key, Value{}).second : entries_[position->second].second;
    }

    void clear() {
        // Clearing takes time for each bucket, so shrink to what the last contents needed.
        const bool is_oversized = positions_.bucket_count() > 8 * entries_.size();
        is_oversized ? HashMap<Key, std::uint32_t>().swap(positions_) : positions_.clear();
        entries_.clear();
    }

    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    [[nodiscard]] auto begin() const { return entries_.begin(); }
    [[nodiscard]] auto end() const { return entries_.end(); }
    /// Do not change keys through these.
    [[nodiscard]] auto begin() { return entries_.begin(); }
    [[nodiscard]] auto end() { return entries_.end(); }

private:
    std::vector<std::pair<Key, Value>> entries_;
    HashMap<Key, std::uint32_t> positions_;
};

}  // namespace op
