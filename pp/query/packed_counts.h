// A list of keys and counts in a quarter of the memory, for sums that are waiting to be named.
#pragma once

#include "pp/profile/profile.h"

#include <protozero/varint.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <span>

namespace op {

/// Each key is stored as the 32-bit words in which it differs from the previous one. Nothing is lost.
template <class Key>
class PackedCounts {
public:
    using Item = std::pair<Key, Count>;

    void append(std::span<const Item> items) {
        size_ += items.size();
        for (std::string room; !items.empty();) {
            const std::span<const Item> batch = items.first(std::min(items.size(), batch_size));
            room.resize(batch.size() * max_item_size);
            batches_.emplace_back(room.data(), pack(batch, room.data()));
            items = items.subspan(batch.size());
        }
    }

    template <class Visit>
    void for_each(Visit visit) const {
        std::vector<Item> items;
        for (const std::string& batch : batches_) {
            unpack(batch, items);
            for (const auto& [key, count] : items) {
                visit(key, count);
            }
        }
    }

    [[nodiscard]] std::size_t size() const { return size_; }

private:
    using Words = std::array<std::uint32_t, sizeof(Key) / sizeof(std::uint32_t)>;

    static constexpr std::size_t batch_size = 2048;
    static constexpr std::size_t max_item_size =
        (std::tuple_size_v<Words> + 4) * protozero::max_varint_length;

    /// For a single row, `squares` follows from the other two fields.
    static std::uint64_t likely_squares(const Count& count) {
        return std::bit_cast<std::uint64_t>(Count::of_row(count.samples, count.weight).squares);
    }

    /// Returns the end.
    static char* pack(std::span<const Item> items, char* bytes) {
        const auto put = [&](std::uint64_t number) {
            bytes += protozero::add_varint_to_buffer(bytes, number);
        };
        Words last{};
        for (const auto& [key, count] : items) {
            const auto words = std::bit_cast<Words>(key);
            std::uint32_t changed = 0;
            for (std::size_t i = 0; i < words.size(); ++i) {
                changed |= (words[i] != last[i] ? 1U : 0U) << i;
            }
            for (put(changed); changed != 0; changed &= changed - 1) {
                put(words[static_cast<std::size_t>(std::countr_zero(changed))]);
            }
            put(count.samples);
            put(count.weight);
            put(std::bit_cast<std::uint64_t>(count.squares) ^ likely_squares(count));
            last = words;
        }
        return bytes;
    }

    static void unpack(std::string_view batch, std::vector<Item>& items) {
        const char* bytes = batch.begin();
        const auto take = [&] { return protozero::decode_varint(&bytes, batch.end()); };
        items.clear();
        for (Words words{}; bytes != batch.end();) {
            for (std::uint64_t changed = take(); changed != 0; changed &= changed - 1) {
                words[static_cast<std::size_t>(std::countr_zero(changed))] =
                    static_cast<std::uint32_t>(take());
            }
            Count count{take(), take()};
            count.squares = std::bit_cast<double>(take() ^ likely_squares(count));
            items.emplace_back(std::bit_cast<Key>(words), count);
        }
    }

    std::vector<std::string> batches_;
    std::size_t size_ = 0;
};

}  // namespace op
