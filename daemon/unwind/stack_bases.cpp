#include "daemon/unwind/stack_bases.h"

namespace op {

StackBases::Base StackBases::read(const Sample& sample, const ChainPosition& chain, unsigned word) const {
    constexpr std::size_t block_size = 16384;
    constexpr std::size_t base_size = 2048;
    std::string bytes;
    StackMemory block{.word = word};
    std::uint64_t record = chain.joined_at;
    for (std::size_t index = chain.first; index < chain.next; ++index) {
        const bool is_last = index + 1 == chain.next;
        if (is_last || !block.holds(record) || !block.holds(record + word)) {
            bytes = host_->read_memory(sample.task, {record}, is_last ? base_size : block_size);
            block = {record, std::as_bytes(std::span(bytes)), word};
        }
        if (block.read(record + word) != sample.stack->user_frames[index]) {
            return {.next_try = sample.time + 20 * millisecond};
        }
        record = block.word_at(record);
    }
    return {block.start, bytes, UINT64_MAX};
}

std::optional<StackMemory> StackBases::find(const Sample& sample, const FrameCursor& cursor) {
    constexpr std::size_t max_bases = 1024;
    if (known_.size() >= max_bases) {
        known_.clear();
    }
    Base& base = known_[{sample.task.tid, cursor.address()}];
    if (cursor.chain() && sample.time >= std::max(base.next_try, next_read_)) {
        base = read(sample, *cursor.chain(), cursor.word());
        next_read_ = base.bytes.empty() ? sample.time + 2 * millisecond : 0;
    }
    if (base.bytes.empty()) {
        return std::nullopt;
    }
    return StackMemory{base.start, std::as_bytes(std::span(base.bytes)), cursor.word()};
}

}  // namespace op
