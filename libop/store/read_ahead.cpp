#include "libop/store/read_ahead.h"

#include <algorithm>
#include <utility>

namespace op {
namespace {

constexpr std::size_t batch_bytes = std::size_t{128} << 10U;
constexpr std::size_t most_waiting_bytes = std::size_t{16} << 20U;

struct Abandoned : std::exception {};

}  // namespace

std::size_t ReadAhead::Batch::size() const {
    return sizeof(Batch) + payloads.capacity() + blocks.size() * sizeof(Block) +
           damage.size() * sizeof(Damage);
}

ReadAhead::ReadAhead(const SessionFiles& files, Progress& progress) : files_(&files), progress_(&progress) {
    try {
        if (files.sample_bytes() >= least_for_a_thread) {
            reader_ = std::jthread([this] { read_files(); });
        }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): read_next() does without.
    }
}

ReadAhead::~ReadAhead() {
    const std::scoped_lock lock(mutex_);
    is_abandoned_ = true;
    changed_.notify_all();
}

std::vector<Damage> ReadAhead::read_next(const SessionFiles::BlockVisitor& visit) {
    if (!reader_.joinable()) {
        return files_->read(files_->samples().at(next_file_++), visit, progress_);
    }
    std::vector<Damage> malformed;
    for (;;) {
        Batch batch = take();
        std::string_view payloads = batch.payloads;
        for (auto& [block, size] : batch.blocks) {
            block.payload = payloads.substr(0, size);
            payloads.remove_prefix(size);
            if (!visit(block)) {
                malformed.push_back({.offset = block.offset});
            }
        }
        if (batch.failure) {
            std::rethrow_exception(batch.failure);
        }
        if (batch.is_last) {
            std::vector<Damage> damage;
            std::ranges::merge(batch.damage, malformed, std::back_inserter(damage), {}, &Damage::offset,
                               &Damage::offset);
            return damage;
        }
    }
}

void ReadAhead::read_files() {
    Batch batch;
    const auto add = [&](const Block& block) {
        batch.payloads.reserve(2 * batch_bytes);
        batch.blocks.emplace_back(block, block.payload.size());
        batch.payloads += block.payload;
        if (batch.payloads.size() + batch.blocks.size() * sizeof(Block) >= batch_bytes) {
            put(std::exchange(batch, {}));
        }
        return true;
    };
    try {
        for (const FileLength& file : files_->samples()) {
            batch.damage = files_->read(file, add, progress_);
            batch.is_last = true;
            put(std::exchange(batch, {}));
        }
    } catch (...) {
        batch.failure = std::current_exception();
    }
    // Only now has this thread let go of the exception. TSan cannot see its reference count.
    if (batch.failure) {
        const std::scoped_lock lock(mutex_);
        batches_.push_back(std::move(batch));
        changed_.notify_all();
    }
}

void ReadAhead::put(Batch batch) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_abandoned_ || waiting_bytes_ < most_waiting_bytes; });
    if (is_abandoned_) {
        throw Abandoned();
    }
    waiting_bytes_ += batch.size();
    batches_.push_back(std::move(batch));
    changed_.notify_all();
}

ReadAhead::Batch ReadAhead::take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !batches_.empty(); });
    Batch batch = std::move(batches_.front());
    batches_.pop_front();
    waiting_bytes_ -= batch.failure ? 0 : batch.size();
    changed_.notify_all();
    return batch;
}

}  // namespace op
