// Decodes perf's sample records.
#pragma once

#include "daemon/perf/perf_stack_layout.h"
#include "daemon/perf/period_draw.h"
#include "daemon/perf/sample_parts.h"

namespace op {

/// A record has the address, the task and the time; then what this says; and last the cgroup, if any.
struct PerfSampleLayout {
    std::uint64_t period = 0;  ///< As opened. 0 if each sample carries its own.
    std::optional<PerfStackLayout> stack;
    /// Set if a counter is only for that mode. Its interrupt may come a little later, in the other.
    std::optional<CpuMode> only_mode;

    /// Without a stack, one for user space has the address at which the task left that.
    [[nodiscard]] bool has_user_address() const { return !stack && only_mode == CpuMode::user; }
};

/// The event and the CPU that a ring belongs to.
struct PerfSampleOrigin {
    std::uint8_t event = 0;
    std::uint16_t cpu = 0;
    std::optional<PeriodDraw> draw;
    std::uint64_t weight_seen = 0;  ///< Of all its samples.
    Nanoseconds last_sample_at = 0;
    bool is_after_loss = false;
};

/// Adds a whole PERF_RECORD_SAMPLE to `batch`, or counts it as lost.
void decode_perf_sample(std::string_view record, const PerfSampleLayout& layout, PerfSampleOrigin& origin,
                        StackStore& stacks, RecordBatch& batch, SampleParts* parts = nullptr);

}  // namespace op
