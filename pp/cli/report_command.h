#pragma once

#include "libop/base/tool.h"

namespace op {

/// All of opreport. Returns its exit status.
int run_opreport(const Arguments& arguments);

}  // namespace op
