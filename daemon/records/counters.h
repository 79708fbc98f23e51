// A counter for each way in which a sample or a record can be lost, unattributed or truncated.
#pragma once

#include "libop/format/recording.h"
#include "libop/format/window.h"

#include <array>

namespace op {

enum class Counter : std::uint8_t {
    lost_ring_full,
    lost_by_kernel,
    lost_backlog,
    lost_write_failed,
    lost_damaged,
    throttled_by_kernel,
    missed_by_source,
    unattributed_unmapped,
    unattributed_kernel_code,
    unattributed_task_gone,
    unattributed_other_namespace,
    unattributed_guest,
    unattributed_records_lost,
    lost_task_records,
    lost_mapping_records,
    inferred_reaped_task,
    late_records,
    paused_time,
    pauses,
    cpus_joined_late,
    cpus_not_watched,
    files_not_held,
    host_timeouts,
    filtered_samples,
    filtered_weight,
    filtered_waits,
    idle_interrupt_weight,
    lost_stack_backlog,
    stacks_whole,
    stacks_guessed,
    stacks_shortened,
    truncated_depth,
    truncated_window,
    truncated_shortened,
    truncated_unreadable_stack,
    truncated_no_unwind_data,
    truncated_bad_frame,
    truncated_unmapped,
    truncated_image_unavailable,
    truncated_other_stack,
    truncated_exec_or_exit,
    truncated_kernel,
    truncated_frame_pointers,
    lost_wait_task_gone,
    lost_wait_records,
    wait_stacks_whole,
    wait_stacks_truncated,
    running_time,
    runnable_time,
    blocked_time,
    kernel_running_time,
    kernel_runnable_time,
    count,
};

/// As sessions store it.
[[nodiscard]] std::string_view stored_name(Counter counter);

class Counters {
public:
    void add(Counter counter, std::uint64_t amount = 1) {
        values_.at(static_cast<std::size_t>(counter)) += amount;
    }
    [[nodiscard]] std::uint64_t operator[](Counter counter) const {
        return values_.at(static_cast<std::size_t>(counter));
    }
    Counters& operator+=(const Counters& other);

    /// Those that are not zero, under the names that sessions store.
    [[nodiscard]] std::vector<NamedCount> named() const;

    /// For losses whose size is unknown.
    [[nodiscard]] std::vector<Warning> warnings() const;

private:
    std::array<std::uint64_t, static_cast<std::size_t>(Counter::count)> values_{};
};

}  // namespace op
