// Pruning keeps a task, stack or image if it keeps the newest window that uses it: its last use.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace op {

/// A window's position among those of all recordings, in the order written. Unlike the wall clock, this
/// never steps back.
using WindowRank = std::uint32_t;

/// The last use of something that no window needs. Windows count from 1.
inline constexpr WindowRank never_used = 0;
/// The last use of something that the recorder may still refer to.
inline constexpr WindowRank still_in_use = UINT32_MAX;

inline void note_use(WindowRank& last_use, WindowRank rank) {
    last_use = std::max(last_use, rank);
}

/// Bytes, by the newest window that needs them.
class CostByWindow {
public:
    explicit CostByWindow(WindowRank windows) : costs_(std::size_t{windows} + 2) {}

    void add(WindowRank last_use, std::uint64_t bytes) { costs_[index_of(last_use)] += bytes; }
    [[nodiscard]] std::uint64_t operator[](WindowRank last_use) const { return costs_[index_of(last_use)]; }

private:
    [[nodiscard]] std::size_t index_of(WindowRank rank) const {
        return std::min<std::size_t>(rank, costs_.size() - 1);
    }

    std::vector<std::uint64_t> costs_;
};

}  // namespace op
