// Decides which report a command line asks for.
#pragma once

#include "pp/cli/report_arguments.h"

namespace op {

/// Also completes `typed.options` and its query for that report. Throws for an option that contradicts the
/// report, and prints a notice for one that has no effect on it.
[[nodiscard]] ReportKind choose_report(ReportArguments& typed);

}  // namespace op
