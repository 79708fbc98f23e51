// opreport --format=speedscope: the viewer's own JSON, with a profile for each event and group.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/report_options.h"

namespace op {

/// The profile must have stacks, and events for columns.
void write_speedscope_file(const Profile& profile, const ReportOptions& options, Output& output);

}  // namespace op
