// The differential flame graph.
#pragma once

#include "pp/compare/difference.h"
#include "pp/diff/diff_options.h"
#include "pp/output/output.h"
#include "pp/rows/report_options.h"

namespace op {

/// Each stack is as wide as it was at its costliest, so code that vanished has a box too. The profiles must
/// have been asked for stacks.
void write_diff_flames(const Difference& difference, const DiffOptions& diff, const ReportOptions& options,
                       Output& output);

}  // namespace op
