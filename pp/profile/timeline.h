// A session's windows, gathered into few enough slots to draw.
#pragma once

#include "libop/session/session.h"

namespace op {

inline constexpr std::size_t max_time_slots = 120;

struct TimeSlot {
    Nanoseconds start_wall_time = 0;
    Nanoseconds length = 0;
};

/// Slots are made of whole windows, since a fixed grid would cut some in two. Recordings lie end to end,
/// except a fleet's, which its servers have summed on a grid of the wall clock.
class Timeline {
public:
    Timeline() = default;
    /// Makes about `wanted` slots at most. Each recording gets at least one, of length 0 if it has no window.
    Timeline(const Session& session, std::size_t wanted);

    [[nodiscard]] const std::vector<TimeSlot>& slots() const { return slots_; }

    /// A time beyond the recording's windows is in its nearest slot. 0 if there are no slots.
    [[nodiscard]] std::uint32_t slot_of(std::uint32_t recording, Nanoseconds time) const;

private:
    std::vector<TimeSlot> slots_;
    std::vector<std::pair<std::uint32_t, Nanoseconds>> starts_;  ///< Of each slot: its recording and time.
    bool is_grid_ = false;  ///< Then rows' times are on the wall clock too.
};

}  // namespace op
