// oparchive, which copies sessions with all that their reports need.
#pragma once

#include "libop/base/tool.h"

namespace op {

int run_oparchive(const Arguments& arguments);

}  // namespace op
