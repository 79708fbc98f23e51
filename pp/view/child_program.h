// Starts another of our commands, out of the terminal's way.
#pragma once

#include "libop/base/tool.h"

#include <sys/types.h>

namespace op {

/// It has no input, and a session of its own.
[[nodiscard]] pid_t start_sibling(const std::string& name, Arguments arguments, int output, int errors);

}  // namespace op
