#include "daemon/records/stack_store.h"

#include "daemon/records/prefetch.h"

#include <algorithm>
#include <atomic>
#include <mutex>

namespace op {
namespace {

/// Takes what it uses off the front of `room`.
template <class Item>
std::span<const Item> copy_into(std::span<std::byte>& room, std::string_view source) {
    const auto bytes = std::as_bytes(std::span(source));
    // In pieces: for a long copy the C library uses `rep movsb`, which on AMD is slow unless both sides are
    // aligned alike. Not ranges::copy, which GCC 12 does not turn into memmove for a const source.
    constexpr std::size_t piece = 2048;
    for (std::size_t done = 0; done < bytes.size(); done += piece) {
        const std::span<const std::byte> rest = bytes.subspan(std::min(done + piece, bytes.size()));
        prefetch_once(rest.first(std::min(piece, rest.size())));
        std::copy_n(&bytes[done], std::min(piece, bytes.size() - done), &room[done]);
    }
    const std::span copy(reinterpret_cast<const Item*>(room.data()), bytes.size() / sizeof(Item));
    room = room.subspan(bytes.size());
    return copy;
}

}  // namespace

struct StackChunk {
    alignas(StackCopy) std::array<std::byte, StackStore::chunk_size> bytes;
};

struct StackStore::Pool {
    std::mutex mutex;
    std::vector<std::unique_ptr<StackChunk>> spare;  ///< The last is the likeliest to be in the cache.
    std::atomic<std::size_t> in_use = 0;

    StackChunk* lend() {
        const std::scoped_lock lock(mutex);
        if (spare.empty()) {
            spare.push_back(std::make_unique_for_overwrite<StackChunk>());
        }
        std::unique_ptr<StackChunk> chunk = std::move(spare.back());
        spare.pop_back();
        ++in_use;
        return chunk.release();
    }

    void take_back(StackChunk* chunk) {
        const std::scoped_lock lock(mutex);
        spare.emplace_back(chunk);
        --in_use;
    }
};

StackStore::StackStore(std::size_t budget) : pool_(std::make_shared<Pool>()) {
    set_budget(budget);
}

void StackStore::set_budget(std::size_t budget) {
    const std::scoped_lock lock(pool_->mutex);
    max_chunks_ = budget / chunk_size;
    pool_->spare.reserve(max_chunks_);
}

std::size_t StackStore::chunks_in_use() const {
    return pool_->in_use;
}

std::span<std::byte> StackStore::take_room(std::size_t size) {
    size = (size + alignof(StackCopy) - 1) / alignof(StackCopy) * alignof(StackCopy);
    if (size > room_.size()) {
        room_ = {};
        chunk_.reset();
        if (chunks_in_use() >= max_chunks_ || size > chunk_size) {
            return {};
        }
        StackChunk* fresh = pool_->lend();
        chunk_.reset(fresh, [pool = pool_](StackChunk* chunk) { pool->take_back(chunk); });
        room_ = fresh->bytes;
    }
    const std::span<std::byte> taken = room_.first(size);
    room_ = room_.subspan(size);
    return taken;
}

void StackStore::add(const Sample& sample, const StackInRing& stack, RecordBatch& batch) {
    if (!try_add(sample, stack, batch)) {
        batch.counters.add(Counter::lost_stack_backlog);
    }
}

bool StackStore::try_add(Sample sample, const StackInRing& stack, RecordBatch& batch) {
    const bool shorten = stack.user_bytes.size() + stack.page_bytes.size() > shortened_size &&
                         chunks_in_use() > max_chunks_ * 3 / 4;
    const std::string_view user_bytes =
        shorten ? stack.user_bytes.substr(0, shortened_size) : stack.user_bytes;
    const std::string_view page_addresses = shorten ? "" : stack.page_addresses;
    const std::string_view page_bytes = shorten ? "" : stack.page_bytes;
    std::span<std::byte> room =
        take_room(sizeof(StackCopy) + stack.kernel_frames.size() + stack.user_frames.size() +
                  stack.python_frames.size() + page_addresses.size() + page_bytes.size() + user_bytes.size());
    if (room.empty()) {
        return false;
    }
    static_assert(std::is_trivially_destructible_v<StackCopy>);
    StackCopy* copy = std::construct_at(reinterpret_cast<StackCopy*>(room.data()), stack.facts);
    room = room.subspan(sizeof(StackCopy));
    copy->kernel_frames = copy_into<std::uint64_t>(room, stack.kernel_frames);
    copy->user_frames = copy_into<std::uint64_t>(room, stack.user_frames);
    copy->python_frames = copy_into<opkin_python_frame>(room, stack.python_frames);
    copy->page_addresses = copy_into<std::uint64_t>(room, page_addresses);
    copy->page_bytes = copy_into<std::byte>(room, page_bytes);
    copy->user_bytes = copy_into<std::byte>(room, user_bytes);
    copy->shortened = shorten;
    sample.stack = copy;
    batch.samples.push_back(sample);
    batch.hold(chunk_, sample.time);
    batch.counters.add(Counter::stacks_shortened, shorten ? 1 : 0);
    return true;
}

}  // namespace op
