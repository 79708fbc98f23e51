// ophelp: the events of this machine, or of another model of CPU.
#pragma once

#include "libop/base/tool.h"

namespace op {

int run_ophelp(const Arguments& arguments);

}  // namespace op
