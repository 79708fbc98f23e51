// opimport, which converts OProfile's sessions into ours.
#pragma once

#include "libop/base/tool.h"

namespace op {

int run_opimport(const Arguments& arguments);

}  // namespace op
