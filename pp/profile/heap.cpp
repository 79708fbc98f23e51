#include "pp/profile/heap.h"

#include <malloc.h>
#include <sys/mman.h>

#include <memory>

namespace op {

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
