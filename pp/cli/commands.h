// The main functions of the commands in this folder. Each returns its exit status.
#pragma once

#include "libop/base/tool.h"

namespace op {

int run_opgprof(const Arguments& arguments);
int run_ophelp(const Arguments& arguments);
int run_opreport(const Arguments& arguments);

}  // namespace op
