// The options that oprofiled and operf have in common.
#pragma once

#include "daemon/session/recorder.h"
#include "libop/base/command_line.h"

namespace op {

inline constexpr const char* driver_help = "auto, module or perf";
inline constexpr const char* source_help = "what interrupts the CPU: auto, pmu, hpet or timer";
inline constexpr const char* no_keep_help = "copy no image; names then need the same files at report time";
inline constexpr const char* image_size_help = "copy no image larger than this (default 256)";
inline constexpr const char* depth_help = "record call stacks, keeping the innermost N frames; 0 is off";
inline constexpr const char* stack_size_help = "stack to copy for each sample: 8 to 64000 (default 32k)";

/// They write to `options`.
[[nodiscard]] std::vector<Option> recorder_flags(RecorderOptions& options);

/// --stack-size. It writes to `options`, and sets `given`.
[[nodiscard]] Option stack_size_flag(CaptureOptions& options, bool& given);

/// Throws if --stack-size was `given` in vain. `stacks_flag` is the option that turns stacks on.
void check_stack_size(const CaptureOptions& options, bool given, const std::string& stacks_flag);

/// The driver's notices and warnings, on standard error.
void announce(const DriverInfo& driver);

}  // namespace op
