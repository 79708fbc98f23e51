#pragma once

#include "libop/base/tool.h"

namespace op {

/// All of opannotate. Returns its exit status.
int run_opannotate(const Arguments& arguments);

}  // namespace op
