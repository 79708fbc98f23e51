// opreport --format=svg: a profile's stacks as a flame graph.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/report_options.h"

namespace op {

/// The profile must have stacks, and one column.
void write_svg_report(const Profile& profile, const ReportOptions& options, View view, Output& output);

}  // namespace op
