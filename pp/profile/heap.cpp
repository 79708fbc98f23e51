#include "pp/profile/heap.h"

#include <malloc.h>
#include <sys/mman.h>

#include <memory>

namespace op {

void reuse_freed_memory() {
    constexpr int largest_from_heap = 32 << 20;  // The most that glibc allows.
    mallopt(M_MMAP_THRESHOLD, largest_from_heap);
    mallopt(M_TRIM_THRESHOLD, 2 * largest_from_heap);
}

void return_freed_memory() {
    malloc_trim(0);
}

void prefer_huge_pages(void* start, std::size_t size) {
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    if (std::align(huge_page, 2 * huge_page, start, size) != nullptr) {
        madvise(start, size - size % huge_page, MADV_HUGEPAGE);
    }
}

}  // namespace op
