#include "daemon/pipeline/wait_ledger.h"

#include <algorithm>

namespace op {

void WaitLedger::restart(Nanoseconds origin) {
    forget_ids();
    origin_ = origin;
    new_causes_.clear();
    last_cause_ = 0;
}

void WaitLedger::forget_ids() {
    ++generation_;
    needs_stacks_ = true;
    causes_.clear();
}

TaskWaits& WaitLedger::waits_of(LiveTask& task, Nanoseconds began) const {
    if (!task.waits) {
        task.waits = std::make_shared<TaskWaits>();
    }
    TaskWaits& waits = *task.waits;
    if (began > waits.began || waits.generation != generation_) {
        waits.site.reset();
        waits.cause.reset();
        waits.generation = generation_;
    }
    if (began > waits.began) {
        waits.began = began;
        waits.without_waker = 0;
    }
    return waits;
}

CauseId WaitLedger::id_of(const WaitCause& cause) {
    constexpr std::size_t max_causes = 65536;
    if (causes_.size() == max_causes) {  // One that comes again is then stored again.
        causes_.clear();
    }
    CauseId& id = causes_[cause];
    if (id == CauseId::none) {
        id = new_causes_.emplace_back(cause).id = static_cast<CauseId>(++last_cause_);
    }
    return id;
}

void WaitLedger::add_wakeup(LiveTask& sleeper, Nanoseconds wait_began, WaitCause cause) {
    if (TaskWaits& waits = waits_of(sleeper, wait_began); waits.began == wait_began) {
        waits.cause = std::move(cause);
    }
}

void WaitLedger::add_span(SampleKey key, StackId site, Nanoseconds end, std::uint64_t weight, bool is_exact) {
    key.kind = BlockKind::spans;
    key.image = ImageId::none;
    key.stack = site;
    key.hidden_frames = StackId::none;
    key.offset = {end - std::min(end, origin_)};
    counts_->add(key, weight, is_exact ? 1 : 0);
}

void WaitLedger::add_part(const WaitSite& site, Nanoseconds end, Nanoseconds weight, bool is_exact) {
    if (weight == 0) {
        return;
    }
    // A sample for each period, so that formats which have only counts show waits in proportion too.
    const std::uint64_t samples = std::max<std::uint64_t>((weight + events_.period / 2) / events_.period, 1);
    counts_->add(site.key, weight, samples);
    counters_->add(site.is_whole ? Counter::wait_stacks_whole : Counter::wait_stacks_truncated, samples);
    counters_->add(Counter::unattributed_unmapped, site.key.image == ImageId::none ? samples : 0);
    add_span(site.key, site.site, end, weight, is_exact);
}

void WaitLedger::add_wait(LiveTask& task, ContextId context, const Wait& wait, Nanoseconds now,
                          const std::optional<WaitSite>& site) {
    TaskWaits& waits = waits_of(task, wait.began);
    // A runtime may have been torn down by the time that its sleepers are killed.
    waits.site = site && (site->is_named || !waits.site) ? site : waits.site;
    if (!waits.site) {
        needs_stacks_ = true;
        return;
    }
    WaitSite part = *waits.site;
    part.key.context = context;
    waits.site->key.slice = 0;  // Slices end with their window.

    const Nanoseconds credited = std::max(waits.credited_until, origin_);
    const auto add = [&](TaskState state, Nanoseconds from, Nanoseconds to) {
        const bool is_exact = wait.weights[state] == to - from;
        const Nanoseconds weight = is_exact ? to - std::clamp(credited, from, to) : wait.weights[state];
        add_part(part, to, weight, is_exact);
        return weight;
    };
    if (wait.weights[TaskState::blocked] != 0) {
        const bool was_woken = !wait.is_open || wait.woken < now;
        WaitCause cause = was_woken ? waits.cause.value_or(WaitCause{}) : WaitCause{.waker = WakerKind::none};
        cause.reason = part.reason;
        part.key.event = events_.blocked;
        part.key.cause = id_of(cause);
        const Nanoseconds weight = add(TaskState::blocked, wait.began, wait.woken);
        if (!was_woken) {
            waits.without_waker += weight;
        } else if (waits.without_waker != 0) {
            SampleKey late = part.key;
            late.kind = BlockKind::late_wakes;
            counts_->add(late, std::exchange(waits.without_waker, 0));
        }
    }
    if (wait.weights[TaskState::runnable] != 0) {
        part.key.event = events_.runnable;
        part.key.cause = id_of({.reason = WaitReason::cpu, .waker = WakerKind::none});
        add(TaskState::runnable, wait.woken, now);
    }
    // A short wait for a CPU is left for the report of the wait's end.
    const bool is_partial = wait.is_open && wait.weights[TaskState::runnable] == 0;
    waits.credited_until = std::max(waits.credited_until, is_partial ? wait.woken : now);
}

void WaitLedger::add_launch_wait(const LiveTask& launcher, const Wait& wait, Nanoseconds now) {
    if (!wait.is_open) {
        launcher_tid_ = launcher.tid;
        launch_waits_.emplace_back(wait, now);
    }
}

void WaitLedger::add_launch_spans(ContextId context) {
    const auto add = [&](std::uint16_t event, const WaitCause& cause, Nanoseconds from, Nanoseconds to) {
        if (from < to) {
            add_span({.event = event, .context = context, .cause = id_of(cause)}, StackId::none, to,
                     to - from, true);
        }
    };
    for (const auto& [wait, resumed] : std::exchange(launch_waits_, {})) {
        add(events_.blocked, {.reason = WaitReason::other, .waker = WakerKind::unknown}, wait.began,
            wait.woken);
        add(events_.runnable, {.reason = WaitReason::cpu, .waker = WakerKind::none}, wait.woken, resumed);
    }
}

void WaitLedger::add_times(LiveTask& task, ContextId context, const TimesSoFar& times) {
    if (task.tid == launcher_tid_) {
        add_launch_spans(context);
    }
    TimesSoFar& credited = waits_of(task, 0).credited_times;
    if (credited.origin != times.origin) {
        credited = {.origin = times.origin};
    }
    const auto growth = [](Nanoseconds& mark, Nanoseconds total) {
        return std::max(mark, total) - std::exchange(mark, std::max(mark, total));
    };
    constexpr std::array totals{Counter::running_time, Counter::runnable_time, Counter::blocked_time};
    for (const TaskState state : task_states) {
        const auto index = static_cast<std::size_t>(state);
        if (const Nanoseconds time = growth(credited.measured[state], times.measured[state]); time != 0) {
            counts_->add({.kind = BlockKind::task_times, .context = context, .offset{index}}, time);
            counters_->add(totals.at(index), time);
        }
    }
    for (const auto& [state, counter] : {std::pair(TaskState::running, Counter::kernel_running_time),
                                         std::pair(TaskState::runnable, Counter::kernel_runnable_time)}) {
        counters_->add(counter, growth(credited.kernels[state], times.kernels[state]));
    }
}

}  // namespace op
