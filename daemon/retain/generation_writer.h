// Writes out what a plan keeps.
#pragma once

#include "daemon/retain/session_plan.h"

namespace op {

/// Into the empty folder `into`. `horizon` is the first window that stays; `dropped` is given the rest.
[[nodiscard]] NewGeneration write_generation(Directory into, OldGeneration& old, SessionPlan& plan,
                                             std::uint32_t live_recording, WindowRank horizon,
                                             Dropped& dropped);

}  // namespace op
