#pragma once

#include "daemon/output/session_output.h"

namespace op {

/// operf's closing summary, on standard error. Warnings in `announced` were printed at the start.
/// `wait_report` is as for Elapsed::advice().
void print_summary(const RecordingTotals& totals, const std::vector<Warning>& announced,
                   const std::string& session_dir, const std::string& wait_report, bool is_lossless);

/// "12.5 ms in 3 pauses"
[[nodiscard]] std::string describe_pauses(const RecordingTotals& totals);

}  // namespace op
