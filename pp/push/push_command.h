#pragma once

#include "libop/base/tool.h"

namespace op {

int run_oppush(const Arguments& arguments);

}  // namespace op
