// The process that freezes and thaws a cgroup for a recorder, and outlives it to leave the tasks running.
#pragma once

#include "libop/base/tool.h"

#include <string_view>

namespace op {

/// run_tool() for operf and oprofiled. The same executable runs as the watchdog if argv[0] says so.
int run_recorder(std::string_view name, int argc, char** argv, int (*body)(const Arguments&));

}  // namespace op
