// opimport, which makes a session of a stream, a recording of perf's, or a session of OProfile's.
#pragma once

#include "libop/base/tool.h"

namespace op {

int run_opimport(const Arguments& arguments);

}  // namespace op
