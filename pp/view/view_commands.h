// The main functions of the two ways into the terminal view. Each returns its exit status.
#pragma once

#include "libop/base/tool.h"

namespace op {

int run_optop(const Arguments& arguments);
/// `opreport --tui`, which hands over to optop's program so that it need not load ncurses and Capstone.
int run_stored_view(const Arguments& arguments);

}  // namespace op
