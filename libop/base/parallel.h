// Runs jobs on several threads, and consumes their results in order, so that no output depends on timing.
#pragma once

#include <cstddef>
#include <functional>

namespace op {

/// Those that the calling thread may run on.
[[nodiscard]] std::size_t usable_cpus();

/// The part of a job that must run on the calling thread. It may be empty.
using LastStep = std::function<void()>;

/// Equivalent to `job(i)()` for each `i` below `count`, except that jobs run on any thread, a little ahead of
/// their last steps. An exception from a job is rethrown in place of its last step.
void run_in_order(std::size_t count, const std::function<LastStep(std::size_t)>& job);

}  // namespace op
