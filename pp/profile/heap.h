// Hints about memory, for large reports. Fresh pages cost more than filling them does.
#pragma once

#include <cstddef>
#include <vector>

namespace op {

/// Hands the heap's free pages back, since an array that is too large for the heap cannot use them.
void return_freed_memory();

void prefer_huge_pages(void* start, std::size_t size);

/// Starts to bring it into the cache.
inline void fetch_soon(const void* address) {
    __builtin_prefetch(address);
    asm volatile(
        "");  // Or GCC takes a function that only prefetches for one that does nothing, and drops its calls.
}

/// Room that is never filled costs nothing.
template <class Item>
void reserve_large(std::vector<Item>& items, std::size_t count) {
    items.reserve(count);
    prefer_huge_pages(items.data(), count * sizeof(Item));
}

}  // namespace op
