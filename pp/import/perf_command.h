// opimport of a recording of perf's.
#pragma once

#include "libop/stream/perf_handover.h"
#include "libop/stream/stream_input.h"

namespace op {

/// Whether it is such a file, or such a directory.
[[nodiscard]] bool is_perf_data(const std::string& source);

/// Waits for the first bytes of a pipe.
[[nodiscard]] bool is_from_perf(StreamInput& input);

/// `request` need not describe the input.
[[noreturn]] void exec_perf_importer(StreamInput& input, PerfImportRequest request);

}  // namespace op
