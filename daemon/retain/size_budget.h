// How --max-size is shared out.
//
// While a compaction runs, two generations of `current` are on disk. The limit must hold then too, so the
// session's own files count twice. Kept images are not copied, and count once. What does not belong to
// `current` is never dropped, and is set aside first.
#pragma once

#include "daemon/retain/last_use.h"

namespace op {

class SizeBudget {
public:
    /// A `max_size` of 0 is no limit, and nothing is then too large. `others_images` is the space of the
    /// stored images that other sessions need, and `other_files` is space_of_other_files().
    explicit SizeBudget(std::uint64_t max_size = 0, std::uint64_t others_images = 0,
                        std::uint64_t other_files = 0)
        : max_size_(max_size != 0 ? max_size : UINT64_MAX),
          others_images_(others_images),
          reserved_(others_images + other_files),
          bytes_(std::max(max_size_ - std::min(max_size_, reserved_), max_size_ / 4)) {}

    [[nodiscard]] std::uint64_t reserved() const { return reserved_; }
    /// Whether reserved space leaves `current` under a quarter of the limit, which then cannot be kept.
    [[nodiscard]] bool is_mostly_reserved() const { return reserved() > max_size_ - bytes_; }

    /// What counts against the budget, given the disk space of the session and of the whole image store.
    [[nodiscard]] std::uint64_t cost(std::uint64_t session, std::uint64_t store) const {
        return own_cost(session, store - std::min(store, others_images_));
    }

    /// The last 15% is for what is written while the compaction runs.
    [[nodiscard]] bool needs_pruning(std::uint64_t cost) const { return cost > percent(85); }
    [[nodiscard]] bool is_above_target(std::uint64_t cost) const { return cost > percent(target_percent); }
    [[nodiscard]] bool is_exceeded(std::uint64_t cost) const { return cost > bytes_; }
    /// How much to free for a refused image of that size. 0 if it is too large to be worth it.
    [[nodiscard]] std::uint64_t space_to_free(std::uint64_t size) const {
        return size <= percent(50) ? size : 0;
    }
    /// Less growth than this is not worth another try.
    [[nodiscard]] std::uint64_t min_growth() const { return percent(5); }

    /// The limit for the whole image store.
    [[nodiscard]] std::uint64_t image_store_limit(std::uint64_t session) const {
        return others_images_ +
               std::min(percent(target_percent), percent(95) - std::min(percent(95), own_cost(session, 0)));
    }

    /// The first window that stays, if an image of `wanted` bytes is to fit too. The newest window always
    /// stays.
    [[nodiscard]] WindowRank first_kept(const CostByWindow& session, const CostByWindow& images,
                                        WindowRank windows, std::uint64_t wanted) const;

private:
    static constexpr std::uint64_t target_percent = 70;

    [[nodiscard]] static std::uint64_t own_cost(std::uint64_t session, std::uint64_t images) {
        return 2 * session + images;
    }
    [[nodiscard]] std::uint64_t percent(std::uint64_t share) const { return bytes_ / 100 * share; }

    std::uint64_t max_size_;
    std::uint64_t others_images_;
    std::uint64_t reserved_;
    std::uint64_t bytes_;  ///< What is left for `current`.
};

inline WindowRank SizeBudget::first_kept(const CostByWindow& session, const CostByWindow& images,
                                         WindowRank windows, std::uint64_t wanted) const {
    // Pruning cannot free what is still in use. Cap its share, or it would push out all history.
    const std::uint64_t in_use =
        own_cost(session[still_in_use] + session[windows], images[still_in_use] + images[windows]);
    std::uint64_t total = in_use + wanted <= percent(target_percent) && wanted != 0
                              ? in_use + wanted
                              : std::min(in_use, percent(50));
    WindowRank first = std::max(windows, 1U);
    while (first > 1 &&
           (total += own_cost(session[first - 1], images[first - 1])) <= percent(target_percent)) {
        --first;
    }
    return first;
}

}  // namespace op
