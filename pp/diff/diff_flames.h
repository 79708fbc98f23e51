// The differential flame graph.
#pragma once

#include "pp/compare/difference.h"
#include "pp/diff/diff_options.h"
#include "pp/output/output.h"
#include "pp/rows/report_options.h"

namespace op {

/// Each stack is as wide as on its costlier side, so code that vanished has a box too. The query must have
/// asked for stacks.
void write_diff_flames(const Difference& difference, const DiffOptions& diff, const ReportOptions& options,
                       Output& output);

}  // namespace op
