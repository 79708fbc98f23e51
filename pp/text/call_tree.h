// The reports that spell out whole stacks: opreport --call-tree and --format=folded. Both take a profile
// with one column.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/report_options.h"

namespace op {

void write_call_tree(const Profile& profile, const ReportOptions& options, View view, Output& output);

void write_folded_stacks(const Profile& profile, const Grouping& grouping, Output& output);

}  // namespace op
