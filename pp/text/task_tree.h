// opreport --tree, as text.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/report_options.h"

namespace op {

void write_task_tree(const Profile& profile, const ReportOptions& options, Output& output);

}  // namespace op
