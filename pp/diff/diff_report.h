// opreport --diff.
#pragma once

#include "pp/diff/diff_options.h"
#include "pp/rows/report_options.h"

namespace op {

/// Writes the report in the format that was asked for, and returns the exit status.
[[nodiscard]] int report_diff(const DiffOptions& diff, const ReportOptions& options);

}  // namespace op
