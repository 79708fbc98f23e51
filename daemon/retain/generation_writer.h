// Writes out what a plan keeps.
#pragma once

#include "daemon/retain/session_plan.h"

namespace op {

/// Into the empty directory `into`. `first_kept` is the oldest window that stays. Older ones are counted in
/// `dropped`.
[[nodiscard]] NewGeneration write_generation(Directory into, OldGeneration& old, SessionPlan& plan,
                                             std::uint32_t live_recording, WindowRank first_kept,
                                             Dropped& dropped);

}  // namespace op
