// opreport --xml, in OProfile's schema 3.1.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/report_options.h"

namespace op {

/// The query must have Separated::in_owners.
void write_xml_report(const Profile& profile, const ReportOptions& options, View view, Output& output);

}  // namespace op
