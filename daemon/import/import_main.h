// The part of opimport that reads perf's recordings. See libop/stream/perf_handover.h.
#pragma once

#include "libop/stream/perf_handover.h"

namespace op {

int run_perf_importer(const Arguments& arguments);

}  // namespace op
