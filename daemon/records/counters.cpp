#include "daemon/records/counters.h"

namespace op {

std::string_view stored_name(Counter counter) {
    switch (counter) {
        case Counter::lost_ring_full:
            return "lost.ring-full";
        case Counter::lost_by_kernel:
            return "lost.in-kernel";
        case Counter::lost_backlog:
            return "lost.backlog";
        case Counter::lost_write_failed:
            return "lost.write-failed";
        case Counter::throttled_by_kernel:
            return "throttled.rate-limit";
        case Counter::missed_by_source:
            return "throttled.missed-interrupts";
        case Counter::unattributed_unmapped:
            return "unattributed.unmapped";
        case Counter::unattributed_kernel_code:
            return "unattributed.kernel-code";
        case Counter::unattributed_task_gone:
            return "unattributed.task-gone";
        case Counter::unattributed_other_namespace:
            return "unattributed.other-namespace";
        case Counter::unattributed_guest:
            return "unattributed.guest";
        case Counter::unattributed_records_lost:
            return "unattributed.records-lost";
        case Counter::lost_task_records:
            return "lost-records.tasks";
        case Counter::lost_mapping_records:
            return "lost-records.mappings";
        case Counter::inferred_reaped_task:
            return "inferred.reaped-task";
        case Counter::late_records:
            return "late.records";
        case Counter::paused_time:
            return "paused.ns";
        case Counter::pauses:
            return "paused.times";
        case Counter::cpus_joined_late:
            return "cpus.joined-late";
        case Counter::cpus_not_watched:
            return "cpus.not-watched";
        case Counter::host_timeouts:
            return "host.timeouts";
        case Counter::files_not_held:
            return "files.not-held";
        case Counter::filtered_samples:
            return "filtered.samples";
        case Counter::filtered_weight:
            return "filtered.weight";
        case Counter::idle_interrupt_weight:
            return "idle-interrupts.weight";
        case Counter::lost_stack_backlog:
            return "lost.stack-backlog";
        case Counter::stacks_whole:
            return "stacks.whole";
        case Counter::stacks_guessed:
            return "stacks.without-tables";
        case Counter::stacks_shortened:
            return "stacks.shortened";
        case Counter::truncated_depth:
            return "truncated.depth";
        case Counter::truncated_window:
            return "truncated.window";
        case Counter::truncated_shortened:
            return "truncated.shortened";
        case Counter::truncated_unreadable_stack:
            return "truncated.unreadable-stack";
        case Counter::truncated_no_unwind_data:
            return "truncated.no-unwind-data";
        case Counter::truncated_bad_frame:
            return "truncated.bad-frame";
        case Counter::truncated_unmapped:
            return "truncated.unmapped";
        case Counter::truncated_image_unavailable:
            return "truncated.image-unavailable";
        case Counter::truncated_other_stack:
            return "truncated.other-stack";
        case Counter::truncated_exec_or_exit:
            return "truncated.exec-or-exit";
        case Counter::truncated_kernel:
            return "truncated.kernel";
        case Counter::count:
            break;
    }
    return {};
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
