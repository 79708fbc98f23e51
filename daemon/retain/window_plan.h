// The windows of one recording as they will be after a compaction.
#pragma once

#include "daemon/retain/last_use.h"
#include "daemon/retain/retention_options.h"
#include "libop/format/window.h"

namespace op {

struct PlannedWindow : Window {
    Nanoseconds age = 0;  ///< Measured from its end.
    bool is_coarse = false;
};

class WindowPlan {
public:
    /// Add them in the order written. False if it was merged into the one before.
    bool add(const Window& window, Nanoseconds age, const RetentionOptions& options);

    /// Call it once all have been added. Returns the rank that follows its last.
    WindowRank assign_ranks(WindowRank first);

    [[nodiscard]] const std::vector<PlannedWindow>& windows() const { return windows_; }
    [[nodiscard]] WindowRank first_rank() const { return first_rank_; }
    [[nodiscard]] WindowRank last_rank() const { return rank_at(UINT64_MAX); }

    /// Of the last window that starts by then, or else of the first.
    [[nodiscard]] WindowRank rank_at(Nanoseconds time) const;
    /// Null unless a coarse window contains that time.
    [[nodiscard]] const PlannedWindow* coarse_window_at(Nanoseconds time) const;

    /// Whether that time is old enough for its windows to be merged.
    [[nodiscard]] bool is_coarse_at(Nanoseconds time) const { return time < coarse_until_; }

private:
    [[nodiscard]] std::size_t count_started_by(Nanoseconds time) const;

    std::vector<PlannedWindow> windows_;
    WindowRank first_rank_ = 1;
    Nanoseconds coarse_until_ = 0;
};

}  // namespace op
