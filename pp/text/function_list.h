// The tables with a row for each function: opreport --symbols, --details, --inclusive, --callgraph
// and the differential report.
#pragma once

#include "pp/compare/comparison.h"
#include "pp/output/output.h"
#include "pp/rows/function_tree.h"
#include "pp/rows/report_options.h"

namespace op {

void write_function_list(const Profile& profile, const ReportOptions& options, Output& output);

void write_differences(const Comparison& comparison, const ReportOptions& options, Output& output);

void write_inclusive_list(const Profile& profile, const ReportOptions& options, Output& output);

/// Uses only the names and totals of `profile`.
void write_call_graph(const CallGraph& graph, const Profile& profile, const ReportOptions& options,
                      Output& output);

}  // namespace op
