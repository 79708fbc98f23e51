// The options that opcontrol, oprofiled and operf have in common.
#pragma once

#include "daemon/drivers/driver.h"
#include "daemon/settings/settings.h"
#include "libop/cli/command_line.h"

namespace op {

inline constexpr const char* driver_help = "what takes the samples: auto (default), module or perf";
inline constexpr const char* source_help = "what interrupts the CPU: auto, pmu, hpet or timer";
inline constexpr const char* overflow_help =
    "when behind: drop samples (default), or block the profiled tasks";
inline constexpr const char* no_keep_help = "copy no image; names then need the same files at report time";
inline constexpr const char* image_size_help = "copy no image larger than this (default 256)";
inline constexpr const char* depth_help = "record call stacks, keeping the innermost N frames; 0 is off";
inline constexpr const char* stack_size_help = "stack to copy for each sample: 8 to 64000 (default 32k)";
inline constexpr const char* vmlinux_help = "the running kernel's ELF file, for its source lines and code";
inline constexpr const char* no_vmlinux_help =
    "use none, which is the default: kernel names come from kallsyms";
inline constexpr const char* image_help = "store only the samples of these programs and libraries, or 'all'";
inline constexpr const char* backlog_help = "samples that may wait to be processed; 0 for the default";
inline constexpr const char* ring_help = "samples that each CPU's buffer holds; 0 for the default";

/// From the root, without the parts that are only a dot. Throws if it is empty.
[[nodiscard]] std::string path_argument(std::string_view option, const std::string& path);

/// As full paths. Empty for "all".
[[nodiscard]] std::vector<std::string> image_list_argument(const std::string& list);

/// An option that only says that it has no effect, and why.
[[nodiscard]] Option idle_flag(const IdleSetting& setting);

/// opcontrol's and oprofiled's --verbose, and operf's. They write to `topics`.
[[nodiscard]] Option daemon_verbose_flag(std::vector<std::string>& topics);
[[nodiscard]] Option operf_verbose_flag(std::vector<std::string>& topics);

/// They write to `options`.
[[nodiscard]] std::vector<Option> recorder_flags(RecorderOptions& options);

/// --stack-size. It writes to `options`, and sets `given`.
[[nodiscard]] Option stack_size_flag(CaptureOptions& options, bool& given);

/// Throws if --stack-size was `given` in vain. `stacks_flag` is the option that turns stacks on.
void check_stack_size(const CaptureOptions& options, bool given, const std::string& stacks_flag);

/// The driver's notices and warnings, on standard error.
void announce(const DriverInfo& driver);

}  // namespace op
