// The part of Pipeline that unwinds the stacks of --wall, and hands them to the ledger.
#include "daemon/pipeline/pipeline.h"
#include "daemon/pipeline/wait_frames.h"

#include <cstring>

namespace op {
namespace {

bool is_of_other_image(const LiveTask& task, const PipelineOptions& options) {
    return !options.images.empty() && !options.images.contains(task.process->executable);
}

bool is_left_out(const LiveTask* task, const PipelineOptions& options) {
    return task == nullptr || task->process->is_launcher || is_of_other_image(*task, options);
}

}  // namespace

std::size_t Pipeline::asking_position(const Work& work) const {
    if (user_frames_.empty()) {
        return 1;  // The innermost caller in the kernel.
    }
    return stacks_.size() - user_frames_.size() + asking_frame(user_frames_, work.task->process->executable);
}

WaitSite Pipeline::unwind_wait(const Work& work, KernelRole innermost) {
    // The sample's own address stays 0, and stands for the frames that are left out.
    StackCopy stack = *work.sample.stack;
    stack.kernel_frames = frames_outside(innermost, stack.kernel_frames, host_->kernel().roles());
    Sample sample = work.sample;
    sample.stack = &stack;
    Work trimmed{sample, work.upcoming, work.task, work.key};

    const WalkEnd end = walk(trimmed);
    const std::size_t asker = asking_position(trimmed);
    WaitSite site{.key = trimmed.key, .is_whole = !end.cut};
    site.is_named = std::ranges::none_of(user_frames_, [](const UserFrame& frame) {
        return frame.function != nullptr && frame.function->name.empty();
    });
    site.site = stacks_.intern_from(asker, end, sample.task.tid);
    site.key.stack = stacks_.intern_from(1, end, sample.task.tid);
    site.key.image = stacks_.frame(asker).image;
    site.key.offset = stacks_.frame(asker).offset;
    return site;
}

void Pipeline::count_sched(const Sample& sample, const Wait& wait, Upcoming upcoming) {
    const Work work{
        sample, upcoming, tracker_.task_of(sample, upcoming), {.cpu = options_.by_cpu ? sample.cpu : no_cpu}};
    const std::uint64_t samples = wait.is_open ? 0 : 1 + wait.weights.total() / options_.waits.period;
    if (work.task == nullptr) {
        counters_.add(Counter::lost_wait_task_gone, samples);
        return;
    }
    if (work.task->process->is_launcher) {
        waits_.add_launch_wait(*work.task, wait, sample.time);
        return;
    }
    if (is_of_other_image(*work.task, options_)) {
        counters_.add(Counter::filtered_waits, samples);
        return;
    }
    std::optional<WaitSite> site;
    if (wait.has_stacks) {
        site = unwind_wait(work, KernelRole::scheduler);
        site->reason = refine_reason(refine_reason(wait.reason, user_frames_), sample.stack->kernel_frames,
                                     host_->kernel().roles());
    }
    waits_.add_wait(*work.task, tables_.context_of(*work.task), wait, sample.time, site);
}

void Pipeline::count_sched(const Sample& sample, const Wakeup& wakeup, Upcoming upcoming) {
    if (is_left_out(tracker_.find_task(wakeup.sleeper_tid), options_)) {
        return;
    }
    WaitCause cause{.waker = waker_kind(wakeup, sample.stack->kernel_frames, host_->kernel().roles())};
    const bool is_task = cause.waker == WakerKind::task || cause.waker == WakerKind::exit;
    const Work work{sample, upcoming, is_task ? tracker_.task_of(sample, upcoming) : nullptr};
    if (!is_left_out(work.task, options_)) {
        cause.context = tables_.context_of(*work.task);
    } else if (is_task || cause.waker == WakerKind::outsider) {
        cause.waker = WakerKind::outsider;
        cause.outsider.assign(wakeup.comm.data(), strnlen(wakeup.comm.data(), wakeup.comm.size()));
    }
    if (cause.waker == WakerKind::task) {
        const WaitSite site = unwind_wait(work, KernelRole::wakeup);
        cause.stack = site.key.stack;
        cause.site = site.site;
    }
    if (LiveTask* sleeper = tracker_.find_task(wakeup.sleeper_tid)) {
        waits_.add_wakeup(*sleeper, wakeup.wait_began, std::move(cause));
    }
}

void Pipeline::count_sched(const Sample& sample, const TimesSoFar& times, Upcoming /*upcoming*/) {
    LiveTask* task = tracker_.find_task(sample.task.tid);
    if (is_left_out(task, options_) || !task->in_journal() || task->process->pid != sample.task.pid) {
        return;
    }
    waits_.add_times(*task, tables_.context_of(*task), times);
    if (times.is_last) {
        tracker_.note_last_switch(*task, sample.time);
    }
}

}  // namespace op
