#include "daemon/pipeline/walks_ahead.h"

#include "daemon/records/prefetch.h"

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t min_due = 1024;  ///< One thread keeps up with fewer, and takes less CPU time for them.
constexpr std::size_t walks_per_thread = 128;
constexpr std::size_t group_size = 16;
constexpr std::size_t max_frames_ahead = 1024;  ///< Bounds the memory.

/// The next samples' stacks have left the CPU's caches, and a walk would miss at each frame.
void prefetch_stacks_after_first(std::span<const Sample> samples) {
    constexpr std::size_t max_bytes = 16384;
    if (samples.size() > 2 && samples[2].stack != nullptr) {
        prefetch_once(std::as_bytes(std::span(samples[2].stack, 1)));
    }
    if (samples.size() > 1 && samples[1].stack != nullptr) {
        const std::span<const std::byte> next = samples[1].stack->user_bytes;
        prefetch_once(next.first(std::min(next.size(), max_bytes)));
    }
}

}  // namespace

void WalksAhead::begin(std::span<const Sample> due) {
    due_ = due;
    is_busy_ = threads_ > 1 && depth_ != 0 && due.size() >= min_due;
}

void WalksAhead::end() {
    if (std::exchange(is_busy_, false)) {
        for (Walk& walk : walks_) {
            walk.space.reset();  // It holds files open.
        }
    }
    waiting_ = {};
    current_ = nullptr;
}

void WalksAhead::next() {
    if (!is_busy_) {
        prefetch_stacks_after_first(due_);
    } else {
        if (waiting_.empty()) {
            walk_ahead();
        }
        current_ = &waiting_.front();
        waiting_ = waiting_.subspan(1);
        if (!waiting_.empty() && waiting_.front().end) {
            prefetch_once(std::as_bytes(std::span(waiting_.front().frames)));
        } else {
            prefetch_stacks_after_first(due_);
        }
    }
    due_ = due_.subspan(1);
}

void WalksAhead::walk_ahead() {
    if (!team_) {
        team_ = std::make_unique<ThreadTeam>(threads_ - 1, "opkin-unwind");
        walks_.resize(walks_per_thread * threads_);
    }
    waiting_ = std::span(walks_).first(std::min(walks_.size(), due_.size()));
    for (std::size_t index = 0; index < waiting_.size(); ++index) {
        Walk& walk = waiting_[index];
        walk.sample = &due_[index];
        walk.end.reset();
        const LiveTask* task =
            walk.sample->stack != nullptr ? tracker_->find_task(walk.sample->task.tid) : nullptr;
        walk.space = task != nullptr ? task->process->space : nullptr;
    }
    team_->for_each((waiting_.size() - 1) / group_size + 1, [this](std::size_t group) {
        const std::size_t first = group * group_size;
        const std::size_t count = std::min(group_size, waiting_.size() - first);
        walk_group(waiting_.subspan(first, count), due_.subspan(first, count));
    });
}

void WalksAhead::walk_group(std::span<Walk> walks, std::span<const Sample> samples) const {
    for (Walk& walk : walks) {
        prefetch_stacks_after_first(std::exchange(samples, samples.subspan(1)));
        if (walk.space && walk.sample->stack->abi != UserAbi::none) {
            walk.version = walk.space->version();
            try {
                walk.end =
                    unwinder_->walk_from_caches(*walk.sample, walk.space->mappings(),
                                                std::min<std::size_t>(depth_, max_frames_ahead), walk.frames);
            } catch (const std::bad_alloc&) {
                return;  // The thread that counts will try again, and can report it.
            }
        }
    }
}

std::optional<WalkEnd> WalksAhead::take(const AddressSpace& space, std::size_t max_frames,
                                        std::vector<UserFrame>& frames) {
    Walk* walk = std::exchange(current_, nullptr);
    if (walk == nullptr || !walk->end || walk->space.get() != &space || walk->version != space.version()) {
        return std::nullopt;
    }
    const bool is_cut = walk->end->cut == Counter::truncated_depth;
    if (is_cut ? walk->frames.size() != max_frames : walk->frames.size() > max_frames) {
        return std::nullopt;
    }
    frames.swap(walk->frames);
    unwinder_->note_used(*walk->sample, *walk->end);
    return walk->end;
}

}  // namespace op
