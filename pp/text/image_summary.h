// opreport's default table: applications, with their images nested beneath them.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/report_options.h"

namespace op {

void write_image_summary(const Profile& profile, const ReportOptions& options, Output& output);

}  // namespace op
