// The `prepare` functions of the formats in formats.h.
#pragma once

#include "pp/rows/report_options.h"

namespace op {

/// For text, JSON, XML and folded stacks, where the options choose the report.
void prepare_report(ReportOptions& options);

void prepare_page(ReportOptions& options);
void prepare_svg(ReportOptions& options);
void prepare_pprof(ReportOptions& options);
void prepare_csv(ReportOptions& options);

/// For a file that holds every stack, and leaves the choice of views to its viewer.
void prepare_for_viewer(ReportOptions& options);

/// In place of the format's own, for COMMON { OLD } { NEW }.
void prepare_differential_report(ReportOptions& options);

}  // namespace op
