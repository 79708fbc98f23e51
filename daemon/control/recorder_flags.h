// The options that oprofiled and operf have in common.
#pragma once

#include "daemon/session/recorder.h"
#include "libop/base/command_line.h"

namespace op {

inline constexpr const char* driver_help = "auto, module or perf";
inline constexpr const char* source_help = "what interrupts the CPU: auto, pmu, hpet or timer";
inline constexpr const char* no_keep_help = "copy no image; names then need the same files at report time";
inline constexpr const char* image_size_help = "copy no image larger than this (default 256)";

/// They write to `options`.
[[nodiscard]] std::vector<Option> recorder_flags(RecorderOptions& options);

/// The driver's notices and warnings, on standard error.
void announce(const DriverInfo& driver);

}  // namespace op
