// Shares independent jobs among threads, and uses their results in order, so that no report depends on
// timing.
#pragma once

#include <cstddef>
#include <functional>

namespace op {

/// What is left of a job for the calling thread to do. It can be empty.
using LastStep = std::function<void()>;

/// As `job(i)()` for each `i` below `count`, except that jobs run on any thread, and a little ahead of their
/// last steps. What a job throws is thrown in its turn.
void run_in_order(std::size_t count, const std::function<LastStep(std::size_t)>& job);

}  // namespace op
