#pragma once

#include "libop/base/tool.h"

namespace op {

/// All of opgprof. Returns its exit status.
int run_opgprof(const Arguments& arguments);

}  // namespace op
