// Memory hints for large reports, where page faults and cache misses are most of the time.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace op {

inline void prefetch(const void* address) {
    __builtin_prefetch(address);
    asm volatile("");  // Without this, GCC takes the function for a no-op, and drops its calls.
}

/// Reserves huge pages. Those that are never touched cost nothing.
template <class Item>
void reserve_large(std::vector<Item>& items, std::size_t count) {
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    items.reserve(count);
    void* start = items.data();
    std::size_t size = count * sizeof(Item);
    if (std::align(huge_page, 2 * huge_page, start, size) != nullptr) {
        madvise(start, size - size % huge_page, MADV_HUGEPAGE);
    }
}

}  // namespace op
