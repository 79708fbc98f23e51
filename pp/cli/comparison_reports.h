// Runs the queries of two profiles, compares them, and prints the result. Each returns the exit status.
#pragma once

#include "pp/diff/diff_report.h"

namespace op {

/// OProfile's COMMON { OLD } { NEW }.
struct DifferentialReport {
    Specification old_specification;
};

int run_report(const DifferentialReport& report, const ReportOptions& options);
int run_report(const DiffOptions& diff, const ReportOptions& options);

}  // namespace op
