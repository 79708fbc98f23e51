// Real samples to replay: this process interrupts itself while it does varied work in several libraries.
#pragma once

#include "daemon/capture/stack_copy.h"

#include <string>
#include <vector>

namespace op::bench {

struct Moment {
    UserRegisters registers{};
    std::string stack;  ///< From the stack pointer up.
};

/// In the order in which they were taken. `window` is the most to copy of a stack.
[[nodiscard]] std::vector<Moment> take_moments(std::size_t count, std::size_t window);

}  // namespace op::bench
