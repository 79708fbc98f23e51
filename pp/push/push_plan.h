// Decides which of a recording's windows go into which rows, so that each is on the server exactly once.
//
// oppush keeps no state: it asks what the server has. A row holds the windows that start in one minute, and
// is sent again, whole, as it grows. If a compaction has merged windows that were sent with some that were
// not, the rows are replaced from the last point at which both sides agree.
#pragma once

#include "libop/format/window.h"
#include "pp/fleet/fleet_tables.h"

#include <span>

namespace op::fleet {

struct LocalWindow : Window {
    std::uint64_t position = 0;  ///< The samples that its session had stored before it.

    [[nodiscard]] Nanoseconds end() const { return start + length; }
    [[nodiscard]] std::uint64_t end_position() const { return position + stored_samples.value_or(0); }
};

struct LocalRecording {
    std::vector<LocalWindow> windows;  ///< In order, and none of length 0.
    SentState state = SentState::running;
};

struct PlannedMinute : MinuteHead {
    std::size_t first = 0;  ///< Its windows, as indexes.
    std::size_t limit = 0;
};

/// One insert, which the server takes whole or not at all.
struct PushPlan {
    std::vector<PlannedMinute> minutes;  ///< Empty if there is nothing to send.
    std::vector<DateTime> emptied;       ///< Rows whose windows are now in those.
};

struct PlanLimits {
    Nanoseconds read_at = 0;              ///< When the session was opened, on the wall clock.
    Id source = 0;                        ///< Of what is new. Windows that were sent keep theirs.
    Nanoseconds kept_since = 0;           ///< Earlier windows have expired.
    bool whole_minutes = false;           ///< While it is recording, hold back a minute that can still grow.
    std::uint64_t max_samples = 200'000;  ///< It may be exceeded by one minute.
    /// If nothing of this recording has been sent: the position up to which its session has been.
    std::optional<std::uint64_t> earlier_position;
};

/// How many of the newest rows a plan needs to know.
inline constexpr std::size_t max_remembered_minutes = 128;

/// `sent` is in order.
[[nodiscard]] PushPlan plan_push(const LocalRecording& recording, std::span<const MinuteHead> sent,
                                 const PlanLimits& limits);

/// After the plan has been carried out.
void note_sent(const PushPlan& plan, std::vector<MinuteHead>& sent);

}  // namespace op::fleet
