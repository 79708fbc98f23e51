// opreport --format=callgrind, for KCachegrind and callgrind_annotate.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/report_options.h"

namespace op {

/// The profile must have stacks with lines, and events for columns.
void write_callgrind_file(const Profile& profile, const ReportOptions& options, Output& output);

}  // namespace op
