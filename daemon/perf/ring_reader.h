// Takes records out of a ring that the kernel fills.
#pragma once

#include "daemon/records/prefetch.h"

#include <atomic>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace op {

/// A view of a ring in memory that someone else owns. `Header` starts each record and has its `size`.
template <class Header>
class RingReader {
public:
    RingReader() = default;

    /// `head` and `tail` count bytes and never wrap. The size of `data` is a power of two.
    RingReader(unsigned long long* head, unsigned long long* tail, std::string_view data)
        : head_(head), tail_(tail), data_(data) {}

    /// Calls `visit(header, whole_record)` for each record, then frees them. Returns the bytes freed.
    template <class Visit>
    std::size_t drain(Visit&& visit) {
        const std::uint64_t head = std::atomic_ref(*head_).load(std::memory_order_acquire);
        const std::uint64_t start = *tail_;
        for (std::uint64_t tail = start; head - tail >= sizeof(Header) && head - tail <= data_.size();) {
            Header header;
            std::memcpy(&header, view(tail, sizeof header).data(), sizeof header);
            if (header.size < sizeof header || header.size > head - tail) {
                break;
            }
            prefetch_ends(tail + header.size, header.size);
            visit(header, view(tail, header.size));
            tail += header.size;
        }
        std::atomic_ref(*tail_).store(head, std::memory_order_release);
        return head - start;
    }

    [[nodiscard]] std::size_t capacity() const { return data_.size(); }

private:
    /// Prefetches both ends of the next record. A stack between them defeats the CPU's own prefetcher.
    [[gnu::always_inline]] void prefetch_ends(std::uint64_t position, std::size_t size) const {
        constexpr std::size_t first_fields = 256;
        if (size > first_fields) {
            const auto bytes_at = [&](std::uint64_t start, std::size_t count) {
                return std::as_bytes(std::span(data_.substr(start & (data_.size() - 1), count)));
            };
            prefetch_once(bytes_at(position, first_fields));
            prefetch_once(bytes_at(position + size - 1, 1));
        }
    }

    /// Copies only what wraps round the end.
    std::string_view view(std::uint64_t position, std::size_t size) {
        const std::string_view first = data_.substr(position & (data_.size() - 1), size);
        if (first.size() == size) {
            return first;
        }
        joined_.assign(first).append(data_.substr(0, size - first.size()));
        return joined_;
    }

    unsigned long long* head_ = nullptr;
    unsigned long long* tail_ = nullptr;
    std::string_view data_;
    std::string joined_;
};

}  // namespace op
