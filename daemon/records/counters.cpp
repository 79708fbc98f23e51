#include "daemon/records/counters.h"

#include <algorithm>

namespace op {

std::string_view stored_name(Counter counter) {
    static constexpr auto names = std::to_array<std::pair<Counter, std::string_view>>({
        {Counter::lost_ring_full, "lost.ring-full"},
        {Counter::lost_by_kernel, "lost.in-kernel"},
        {Counter::lost_backlog, "lost.backlog"},
        {Counter::lost_write_failed, "lost.write-failed"},
        {Counter::lost_damaged, "lost.damaged"},
        {Counter::throttled_by_kernel, "throttled.rate-limit"},
        {Counter::missed_by_source, "throttled.missed-interrupts"},
        {Counter::unattributed_unmapped, "unattributed.unmapped"},
        {Counter::unattributed_kernel_code, "unattributed.kernel-code"},
        {Counter::unattributed_task_gone, "unattributed.task-gone"},
        {Counter::unattributed_other_namespace, "unattributed.other-namespace"},
        {Counter::unattributed_guest, "unattributed.guest"},
        {Counter::unattributed_records_lost, "unattributed.records-lost"},
        {Counter::lost_task_records, "lost-records.tasks"},
        {Counter::lost_mapping_records, "lost-records.mappings"},
        {Counter::inferred_reaped_task, "inferred.reaped-task"},
        {Counter::late_records, "late.records"},
        {Counter::paused_time, "paused.ns"},
        {Counter::pauses, "paused.times"},
        {Counter::cpus_joined_late, "cpus.joined-late"},
        {Counter::cpus_not_watched, "cpus.not-watched"},
        {Counter::host_timeouts, "host.timeouts"},
        {Counter::files_not_held, "files.not-held"},
        {Counter::filtered_samples, "filtered.samples"},
        {Counter::filtered_weight, "filtered.weight"},
        {Counter::filtered_waits, "filtered.waits"},
        {Counter::idle_interrupt_weight, "idle-interrupts.weight"},
        {Counter::lost_stack_backlog, "lost.stack-backlog"},
        {Counter::stacks_whole, "stacks.whole"},
        {Counter::stacks_guessed, "stacks.without-tables"},
        {Counter::stacks_shortened, "stacks.shortened"},
        {Counter::truncated_depth, "truncated.depth"},
        {Counter::truncated_window, "truncated.window"},
        {Counter::truncated_shortened, "truncated.shortened"},
        {Counter::truncated_unreadable_stack, "truncated.unreadable-stack"},
        {Counter::truncated_no_unwind_data, "truncated.no-unwind-data"},
        {Counter::truncated_bad_frame, "truncated.bad-frame"},
        {Counter::truncated_unmapped, "truncated.unmapped"},
        {Counter::truncated_image_unavailable, "truncated.image-unavailable"},
        {Counter::truncated_other_stack, "truncated.other-stack"},
        {Counter::truncated_exec_or_exit, "truncated.exec-or-exit"},
        {Counter::truncated_kernel, "truncated.kernel"},
        {Counter::truncated_frame_pointers, "truncated.frame-pointers"},
        {Counter::lost_wait_task_gone, "lost.wait-task-gone"},
        {Counter::lost_wait_records, "lost-records.waits"},
        {Counter::wait_stacks_whole, "wait-stacks.whole"},
        {Counter::wait_stacks_truncated, "wait-stacks.truncated"},
        {Counter::running_time, "wall.running-ns"},
        {Counter::runnable_time, "wall.runnable-ns"},
        {Counter::blocked_time, "wall.blocked-ns"},
        {Counter::kernel_running_time, "wall.kernel-running-ns"},
        {Counter::kernel_runnable_time, "wall.kernel-runnable-ns"},
    });
    static_assert(names.size() == static_cast<std::size_t>(Counter::count));
    return std::ranges::find(names, counter, [](const auto& entry) { return entry.first; })->second;
}

Counters& Counters::operator+=(const Counters& other) {
    for (std::size_t i = 0; i < values_.size(); ++i) {
        values_.at(i) += other.values_.at(i);
    }
    return *this;
}

std::vector<NamedCount> Counters::named() const {
    std::vector<NamedCount> counts;
    for (std::size_t i = 0; i < values_.size(); ++i) {
        if (values_.at(i) != 0) {
            counts.push_back({std::string(stored_name(static_cast<Counter>(i))), values_.at(i)});
        }
    }
    return counts;
}

std::vector<Warning> Counters::warnings() const {
    std::vector<Warning> found;
    if ((*this)[Counter::cpus_joined_late] != 0) {
        found.push_back({"cpu-hotplug",
                         "a CPU came online during the recording; up to a second of what first ran on "
                         "it is missing"});
    }
    if ((*this)[Counter::cpus_not_watched] != 0) {
        found.push_back({"cpu-not-watched",
                         "events could not be opened on a CPU that came online, so what ran on it is missing "
                         "or has no names; raise 'ulimit -l' and 'ulimit -n', and start again"});
    }
    if ((*this)[Counter::files_not_held] != 0) {
        found.push_back(
            {"few-descriptors",
             "the recorder ran out of file descriptors, so some images were not kept: stacks end in them, "
             "and they have names only while their files stay as they are; raise 'ulimit -n'"});
    }
    if ((*this)[Counter::host_timeouts] != 0) {
        found.push_back({"host-timeout",
                         "a file system or a process did not answer, so some samples may have no function "
                         "names or callers; look for a hung network or FUSE mount"});
    }
    return found;
}

}  // namespace op
