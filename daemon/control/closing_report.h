#pragma once

#include "daemon/session/session_output.h"

namespace op {

/// operf's last words, on standard error. Warnings in `announced` were given at the start.
void report_closing(const RecordingTotals& totals, const std::vector<Warning>& announced,
                    const std::string& session_dir);

}  // namespace op
