// How --max-size is shared out.
//
// While a compaction runs, two generations of `current` are on disk. So that the bound holds then too, the
// session's own files count twice. Kept images are not copied, and count once.
#pragma once

#include "daemon/retain/last_use.h"

namespace op {

class SizeBudget {
public:
    /// `untouchable` is what saved sessions, their images and other files take.
    SizeBudget(std::uint64_t max_size, std::uint64_t untouchable)
        : bytes_(std::max(max_size - std::min(max_size, untouchable), max_size / 4)),
          is_crowded_(max_size != 0 && bytes_ + untouchable > max_size) {}

    /// Whether what cannot be touched leaves so little that the bound cannot be kept.
    [[nodiscard]] bool is_crowded() const { return is_crowded_; }

    [[nodiscard]] static std::uint64_t cost(std::uint64_t session, std::uint64_t images) {
        return 2 * session + images;
    }

    /// The room above this mark is for what is written while the compaction runs.
    [[nodiscard]] bool needs_pruning(std::uint64_t cost, bool lacks_room_for_image) const {
        return cost > percent(lacks_room_for_image ? pruned_to : 85);
    }
    /// Less growth than this is not worth another try.
    [[nodiscard]] std::uint64_t least_growth() const { return percent(5); }

    [[nodiscard]] std::uint64_t room_for_images(std::uint64_t session) const {
        return std::min(percent(pruned_to), percent(95) - std::min(percent(95), cost(session, 0)));
    }

    /// The first window that stays. The newest of `windows` always does.
    [[nodiscard]] WindowRank horizon(const CostByWindow& session, const CostByWindow& images,
                                     WindowRank windows) const;

private:
    static constexpr std::uint64_t pruned_to = 70;

    [[nodiscard]] std::uint64_t percent(std::uint64_t share) const { return bytes_ / 100 * share; }

    std::uint64_t bytes_;
    bool is_crowded_;
};

inline WindowRank SizeBudget::horizon(const CostByWindow& session, const CostByWindow& images,
                                      WindowRank windows) const {
    // Dropping history would not free the images that are in use now, so they cannot push all of it out.
    std::uint64_t total = cost(session[still_in_use] + session[windows],
                               std::min(images[still_in_use] + images[windows], percent(50)));
    WindowRank first = std::max(windows, 1U);
    while (first > 1 && (total += cost(session[first - 1], images[first - 1])) <= percent(pruned_to)) {
        --first;
    }
    return first;
}

}  // namespace op
