#pragma once

#include "daemon/output/session_output.h"

namespace op {

/// operf's last words, on standard error. Warnings in `announced` were given at the start.
void report_closing(const RecordingTotals& totals, const std::vector<Warning>& announced,
                    const std::string& session_dir, bool is_lossless);

/// "12.5 ms in 3 pauses"
[[nodiscard]] std::string describe_pauses(const RecordingTotals& totals);

}  // namespace op
