#include "daemon/retain/frame_plan.h"

namespace op {

FramePlan::FramePlan(std::size_t frames, std::size_t all_frames, const FrameLimits& limits)
    : group_size_(all_frames / limits.last_uses + 1),
      max_duplicates_(frames * limits.duplicates / std::max(all_frames, limits.duplicates)),
      max_recent_(limits.compared) {
    recent_.max_load_factor(0.8F);
}

bool FramePlan::add(const StackFrame& frame, std::uint32_t cut_reason) {
    if (frame.id <= last_id_) {  // Only in a damaged file, whose frames all stay with their neighbours.
        return true;
    }
    last_id_ = frame.id;
    if (recent_.size() >= max_recent_) {
        recent_.clear();
    }
    const Key key{number_of(frame.caller), number_of(frame.image),
                  static_cast<std::uint32_t>(frame.offset.value),
                  static_cast<std::uint32_t>(frame.offset.value >> 32U),
                  4 * cut_reason + (frame.is_hidden ? 2 : 0) + (frame.is_signal_frame ? 1 : 0)};
    if (const auto [first, is_new] = recent_.try_emplace(key, frame.id);
        !is_new && duplicates_.size() < max_duplicates_) {
        duplicates_.push_back({frame.id, first->second});
        return false;
    }
    if (distinct_++ % group_size_ == 0) {
        groups_.push_back({frame.id});
    }
    return true;
}

StackId FramePlan::canonical(StackId id) const {
    const auto found = std::ranges::lower_bound(duplicates_, id, {}, &Duplicate::id);
    return found != duplicates_.end() && found->id == id ? found->canonical : id;
}

std::size_t FramePlan::group_of(StackId id) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(groups_, id, {}, &Group::first) -
                                    groups_.begin());
}

StackId FramePlan::use(StackId id, WindowRank rank) {
    if (id == StackId::none) {
        return id;
    }
    id = canonical(id);
    if (const std::size_t group = group_of(id); group != 0) {
        note_use(groups_[group - 1].last_use, rank);
    }
    return id;
}

WindowRank FramePlan::last_use(StackId id) const {
    const std::size_t group = canonical(id) == id ? group_of(id) : 0;
    return group != 0 ? groups_[group - 1].last_use : never_used;
}

void FramePlan::add_costs(CostByWindow& costs, std::uint64_t frame_size) const {
    for (const Group& group : groups_) {
        costs.add(group.last_use, group_size_ * frame_size);
    }
}

}  // namespace op
