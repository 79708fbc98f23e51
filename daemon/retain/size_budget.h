// How --max-size is shared out.
//
// While a compaction runs, two generations of `current` are on disk. So that the bound holds then too, the
// session's own files count twice. Kept images are not copied, and count once.
#pragma once

#include "daemon/retain/last_use.h"

namespace op {

/// What retention never drops, in bytes on disk.
struct Untouchable {
    std::uint64_t images = 0;  ///< The files of the image store that other sessions need.
    std::uint64_t rest = 0;    ///< As room_of_the_rest().

    [[nodiscard]] std::uint64_t total() const { return images + rest; }
};

class SizeBudget {
public:
    /// A `max_size` of 0 is no bound, and nothing is then too large.
    explicit SizeBudget(std::uint64_t max_size = 0, Untouchable untouchable = {})
        : max_size_(max_size != 0 ? max_size : UINT64_MAX),
          untouchable_(untouchable),
          bytes_(std::max(max_size_ - std::min(max_size_, untouchable.total()), max_size_ / 4)) {}

    [[nodiscard]] std::uint64_t untouchable() const { return untouchable_.total(); }
    /// Whether what cannot be touched leaves so little that the bound cannot be kept.
    [[nodiscard]] bool is_crowded() const { return untouchable() > max_size_ - bytes_; }

    /// From the room that the session takes, and the whole image store.
    [[nodiscard]] std::uint64_t cost(std::uint64_t session, std::uint64_t store) const {
        return own_cost(session, store - std::min(store, untouchable_.images));
    }

    /// The room above this mark is for what is written while the compaction runs.
    [[nodiscard]] bool needs_pruning(std::uint64_t cost) const { return cost > percent(85); }
    [[nodiscard]] bool is_above_target(std::uint64_t cost) const { return cost > percent(pruned_to); }
    [[nodiscard]] bool is_passed(std::uint64_t cost) const { return cost > bytes_; }
    /// The room worth making for an image of that size, which was refused.
    [[nodiscard]] std::uint64_t room_to_make(std::uint64_t size) const {
        return size <= percent(50) ? size : 0;
    }
    /// Less growth than this is not worth another try.
    [[nodiscard]] std::uint64_t least_growth() const { return percent(5); }

    /// For the whole store.
    [[nodiscard]] std::uint64_t room_for_images(std::uint64_t session) const {
        return untouchable_.images +
               std::min(percent(pruned_to), percent(95) - std::min(percent(95), own_cost(session, 0)));
    }

    /// The first window that stays, if an image of `wanted` bytes is to fit too. The newest of `windows`
    /// always does.
    [[nodiscard]] WindowRank horizon(const CostByWindow& session, const CostByWindow& images,
                                     WindowRank windows, std::uint64_t wanted) const;

private:
    static constexpr std::uint64_t pruned_to = 70;

    [[nodiscard]] static std::uint64_t own_cost(std::uint64_t session, std::uint64_t images) {
        return 2 * session + images;
    }
    [[nodiscard]] std::uint64_t percent(std::uint64_t share) const { return bytes_ / 100 * share; }

    std::uint64_t max_size_;
    Untouchable untouchable_;
    std::uint64_t bytes_;
};

inline WindowRank SizeBudget::horizon(const CostByWindow& session, const CostByWindow& images,
                                      WindowRank windows, std::uint64_t wanted) const {
    // Dropping history would not free what is in use now, so that cannot push all of it out.
    const std::uint64_t in_use =
        own_cost(session[still_in_use] + session[windows], images[still_in_use] + images[windows]);
    std::uint64_t total = in_use + wanted <= percent(pruned_to) && wanted != 0
                              ? in_use + wanted
                              : std::min(in_use, percent(50));
    WindowRank first = std::max(windows, 1U);
    while (first > 1 && (total += own_cost(session[first - 1], images[first - 1])) <= percent(pruned_to)) {
        --first;
    }
    return first;
}

}  // namespace op
