#include "libop/base/lasting_memory.h"

#include <mutex>

namespace op {
namespace {

/// Not std::pmr::synchronized_pool_resource, whose pools belong to threads: entries here outlive those.
class LockedPool : public std::pmr::memory_resource {
    void* do_allocate(std::size_t size, std::size_t alignment) override {
        const std::scoped_lock lock(mutex_);
        return pool_.allocate(size, alignment);
    }

    void do_deallocate(void* block, std::size_t size, std::size_t alignment) override {
        const std::scoped_lock lock(mutex_);
        pool_.deallocate(block, size, alignment);
    }

    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
        return this == &other;
    }

    std::mutex mutex_;
    std::pmr::unsynchronized_pool_resource pool_;
};

}  // namespace

std::pmr::memory_resource* lasting_memory() {
    static auto* const pool = new LockedPool;  // Never destroyed: a thread may still use it at exit.
    return pool;
}

}  // namespace op
