// opreport --symbols and --details: a row for each function, and beneath it one for each address.
#pragma once

#include "pp/report/output.h"
#include "pp/report/report_options.h"

namespace op {

void write_function_list(const Profile& profile, const ReportOptions& options, Output& output);

}  // namespace op
