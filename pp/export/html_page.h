// opreport --format=html: the viewer in page/, with a profile inside.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/report_options.h"
#include "pp/source/source_search.h"

namespace op {

/// The query must have asked for stacks, lines, time slots, and the tasks in owners.
void write_html_page(const Profile& profile, const ReportOptions& options,
                     const std::optional<SourceSearch>& sources, Output& output);

}  // namespace op
