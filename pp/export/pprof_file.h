// opreport --format=pprof: pprof's profile.proto, compressed with gzip.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/report_options.h"

namespace op {

/// The profile must have stacks with lines, and events for columns. The fields of its owners become labels.
void write_pprof_file(const Profile& profile, const ReportOptions& options, Output& output);

}  // namespace op
