// The stack frames of one recording as they will be after a compaction: which are duplicates, and when the
// others were last used.
//
// A session can have any number of frames, so past a point this is less exact instead of larger. Some
// duplicates then stay, and frames that were stored together are kept or dropped together.
#pragma once

#include "daemon/retain/last_use.h"
#include "libop/base/hash_map.h"
#include "libop/format/tables.h"

#include <deque>

namespace op {

/// For all the recordings of a session. These come to about 18 MB.
struct FrameLimits {
    std::size_t last_uses = std::size_t{1} << 19U;
    std::size_t duplicates = std::size_t{1} << 19U;  ///< The next compaction finds the rest.
    std::size_t compared = 200'000;                  ///< How far back a frame's duplicate is looked for.
};

class FramePlan {
public:
    FramePlan() = default;
    /// The recording has `frames` of the session's `all_frames`, and gets that share of the limits.
    FramePlan(std::size_t frames, std::size_t all_frames, const FrameLimits& limits);

    /// In the order written, with a canonical caller, image and offset. `cut_reason` numbers that text.
    /// False for a duplicate.
    bool add(const StackFrame& frame, std::uint32_t cut_reason);
    /// Frees what only add() needs.
    void end_adding() { recent_ = {}; }

    /// The first frame that equals this one.
    [[nodiscard]] StackId canonical(StackId id) const;
    /// Notes the use, and returns the canonical id.
    StackId use(StackId id, WindowRank rank);
    /// never_used for a duplicate.
    [[nodiscard]] WindowRank last_use(StackId id) const;

    void add_costs(CostByWindow& costs, std::uint64_t frame_size) const;

private:
    /// Frames with consecutive ids.
    struct Group {
        StackId first{};
        WindowRank last_use = never_used;
    };
    struct Duplicate {
        StackId id{};
        StackId canonical{};
    };
    using Key = std::array<std::uint32_t, 5>;

    /// One more than the index of its group. 0 if it precedes them all.
    [[nodiscard]] std::size_t group_of(StackId id) const;

    std::size_t group_size_ = 1;
    std::size_t max_duplicates_ = 0;
    std::size_t max_recent_ = 0;
    std::size_t distinct_ = 0;
    StackId last_id_{};
    HashMap<Key, StackId> recent_;
    std::deque<Group> groups_;          ///< Sorted, as ids ascend.
    std::deque<Duplicate> duplicates_;  ///< Likewise.
};

}  // namespace op
