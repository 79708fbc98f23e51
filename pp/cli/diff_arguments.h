// The part of opreport's command line that belongs to --diff.
#pragma once

#include "pp/cli/report_arguments.h"

namespace op {

/// Takes OLD and NEW from the operands, and completes the query. Throws for what --diff cannot do.
[[nodiscard]] DiffOptions choose_diff(ReportArguments& typed);

}  // namespace op
