// Memory hints for large reports, where page faults and cache misses are most of the time.
#pragma once

#include <cstddef>
#include <vector>

namespace op {

/// Hands the heap's free pages back, since an array that is too large for the heap cannot use them.
void return_freed_memory();

void prefer_huge_pages(void* start, std::size_t size);

inline void prefetch(const void* address) {
    __builtin_prefetch(address);
    asm volatile("");  // Without this, GCC takes the function for a no-op, and drops its calls.
}

/// Reserves huge pages. Those that are never touched cost nothing.
template <class Item>
void reserve_large(std::vector<Item>& items, std::size_t count) {
    items.reserve(count);
    prefer_huge_pages(items.data(), count * sizeof(Item));
}

}  // namespace op
