// opreport --format=csv: the text reports' rows, flat, so that a column can be summed.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/report_options.h"

namespace op {

/// The query must be the one that the text report would make.
void write_csv_report(const Profile& profile, const ReportOptions& options, View view, Output& output);

}  // namespace op
