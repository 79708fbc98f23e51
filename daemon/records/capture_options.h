// What a user can choose about capture.
#pragma once

#include "libop/base/clock.h"
#include "libop/events/event_plan.h"

namespace op {

enum class DriverChoice : std::uint8_t { automatic, module, perf };

/// What interrupts the CPU for the event that measures time.
enum class SourceChoice : std::uint8_t { automatic, pmu, hpet, timer };

/// What gives way when the recorder falls behind: samples, or the profiled tasks.
enum class OverflowChoice : std::uint8_t { drop, block };

inline constexpr std::uint32_t whole_stacks = UINT32_MAX;  ///< As a depth.
inline constexpr std::uint32_t default_stack_size = 32 * 1024;
/// A perf record is under 64 KiB, and has the registers, the kernel's frames and the cgroup in it too.
inline constexpr std::uint32_t max_stack_size = 64000;

struct CaptureOptions {
    std::vector<EventSpec> events;
    std::uint32_t frequency = default_frequency;
    DriverChoice driver = DriverChoice::automatic;
    SourceChoice source = SourceChoice::automatic;
    OverflowChoice on_overflow = OverflowChoice::drop;
    bool command_lines = false;
    bool wall = false;              ///< Sample waits too.
    std::uint32_t stack_depth = 0;  ///< Frames to keep, the sampled one included. 0 for no stacks.
    std::uint32_t stack_size = default_stack_size;
    std::uint32_t ring_samples = 0;     ///< Room in each CPU's ring. 0 leaves it to the driver.
    std::uint32_t backlog_samples = 0;  ///< Room between the rings and the pipeline. Likewise.

    /// The bytes that `ring_samples` comes to, within what both drivers can do. 0 if it is 0.
    [[nodiscard]] std::size_t ring_size() const;
    /// About how many samples a ring of that many bytes holds.
    [[nodiscard]] std::size_t samples_in_ring(std::size_t size) const;

    /// `stack_depth`, or what --wall implies.
    [[nodiscard]] std::uint32_t depth() const {
        return stack_depth == 0 && wall ? whole_stacks : stack_depth;
    }

    [[nodiscard]] Nanoseconds wait_period() const { return second / frequency; }

    /// Bytes of the user's stack to copy at each sample. 0 for no stacks.
    [[nodiscard]] std::uint32_t stack_window() const { return depth() == 0 ? 0 : stack_size; }

    [[nodiscard]] bool is_lossless() const { return on_overflow == OverflowChoice::block; }

    /// Whether going on with the perf driver would be to ignore what was asked.
    [[nodiscard]] bool needs_module() const {
        return driver == DriverChoice::module || source == SourceChoice::hpet;
    }

    friend bool operator==(const CaptureOptions&, const CaptureOptions&) = default;
};

[[nodiscard]] std::vector<std::string> driver_names();
[[nodiscard]] std::vector<std::string> source_names();
[[nodiscard]] std::vector<std::string> overflow_names();

// Each throws for a bad value, naming `option`.
[[nodiscard]] std::uint32_t frequency_argument(std::string_view option, std::string_view value);
[[nodiscard]] std::uint32_t depth_argument(std::string_view option, std::string_view value);
[[nodiscard]] std::uint32_t buffer_size_argument(std::string_view option, std::string_view value);
/// Bytes, or KiB as in 16k. Rounded up to a multiple of 8.
[[nodiscard]] std::uint32_t stack_size_argument(std::string_view option, std::string_view value);
[[nodiscard]] DriverChoice driver_argument(std::string_view option, std::string_view value);
[[nodiscard]] SourceChoice source_argument(std::string_view option, std::string_view value);
[[nodiscard]] OverflowChoice overflow_argument(std::string_view option, std::string_view value);

[[nodiscard]] std::string name_of(DriverChoice driver);
[[nodiscard]] std::string name_of(SourceChoice source);
[[nodiscard]] std::string name_of(OverflowChoice choice);

/// The events that these options come to. Throws if they cannot be had, or contradict each other.
[[nodiscard]] EventPlan plan_capture(const CaptureOptions& options, const PmuCapabilities& machine);

}  // namespace op
