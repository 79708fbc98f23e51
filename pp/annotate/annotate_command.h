#pragma once

#include "libop/base/tool.h"

namespace op {

/// opannotate's main function.
int run_opannotate(const Arguments& arguments);

}  // namespace op
