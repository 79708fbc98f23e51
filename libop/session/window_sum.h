// Merging windows.
#pragma once

#include "libop/format/window.h"

namespace op {

void add_counter(std::vector<NamedCount>& counters, const NamedCount& more);

/// Makes `window` reach to the end of `next`, which comes after it, and adds up their accounts.
void extend(Window& window, const Window& next);

}  // namespace op
