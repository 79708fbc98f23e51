// Runs library code in a child process, because hostile input could make it crash or hang.
#pragma once

#include "libop/base/clock.h"

#include <functional>
#include <optional>
#include <string>

namespace op {

/// What `work` returns in a forked child. Empty if the child dies or uses more than `cpu_time`.
[[nodiscard]] std::optional<std::string> run_in_bounded_child(const std::function<std::string()>& work,
                                                              Nanoseconds cpu_time);

}  // namespace op
