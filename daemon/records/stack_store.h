// Room for stacks on their way from the kernel's rings to the unwinder.
#pragma once

#include "daemon/records/records.h"

#include <string_view>

namespace op {

/// A stack whose bytes still lie in a ring.
struct StackInRing {
    StackCopy facts;  ///< Its spans are empty.
    std::string_view kernel_frames;
    std::string_view user_bytes;
    std::string_view user_frames;
    std::string_view page_addresses;
    std::string_view page_bytes;
    std::string_view python_frames;
};

/// Copies stacks into pooled chunks. For one thread at a time; its chunks may be let go of on any, and may
/// outlive it.
class StackStore {
public:
    static constexpr std::size_t chunk_size = std::size_t{512} << 10U;
    static constexpr std::size_t shortened_size = 1024;

    /// Memory is taken only as it is needed.
    explicit StackStore(std::size_t budget);

    [[nodiscard]] std::size_t budget() const { return max_chunks_ * chunk_size; }
    void set_budget(std::size_t budget);

    /// Adds `sample` to `batch` with a copy of `stack`. Past three quarters of the budget the copy is
    /// shortened, and at the end of it the sample is dropped. Both are counted.
    void add(const Sample& sample, const StackInRing& stack, RecordBatch& batch);

    /// The same, but the caller counts a sample that is dropped.
    [[nodiscard]] bool try_add(Sample sample, const StackInRing& stack, RecordBatch& batch);

    [[nodiscard]] std::size_t chunks_in_use() const;

private:
    struct Pool;

    /// Empty if the budget is spent.
    [[nodiscard]] std::span<std::byte> take_room(std::size_t size);

    std::size_t max_chunks_ = 0;
    std::shared_ptr<Pool> pool_;
    std::shared_ptr<const StackChunk> chunk_;
    std::span<std::byte> room_;  ///< What is left of `chunk_`.
};

}  // namespace op
