// Turns the reports of --wall into rows.
//
// A long wait is reported at the end of each window, and again when it ends. Each report is credited only
// with the time that is new, so a wait is counted once, and in the windows in which it happened.
#pragma once

#include "daemon/pipeline/sample_counts.h"
#include "daemon/records/counters.h"
#include "daemon/records/sched_events.h"
#include "daemon/tasks/live_task.h"

#include <map>
#include <optional>
#include <random>
#include <utility>
#include <vector>

namespace op {

/// Where a task was, as rows give it.
struct WaitSite {
    SampleKey key;   ///< The image and offset of the function that asked, and the whole stack.
    StackId site{};  ///< The stack from that function outwards.
    bool is_whole = true;
    bool is_named = true;  ///< No Python or Java frame of it is unknown.
    WaitReason reason = WaitReason::other;
};

/// What is remembered of a task from one report to the next.
struct TaskWaits {
    Nanoseconds credited_until = 0;
    TimesSoFar credited_times;

    Nanoseconds began = 0;          ///< The rest is about the wait that began then.
    Nanoseconds without_waker = 0;  ///< The time credited before it was woken.
    std::uint64_t generation = 0;   ///< The ids in the next two are of this one.
    std::optional<WaitSite> site;
    std::optional<WaitCause> cause;  ///< Without the reason.
};

struct WaitEvents {
    Nanoseconds period = 0;
    std::uint16_t blocked = 0;  ///< These are indexes of the recording's events.
    std::uint16_t runnable = 0;
};

class WaitLedger {
public:
    WaitLedger(const WaitEvents& events, SampleCounts& counts, Counters& counters)
        : events_(events), counts_(&counts), counters_(&counters) {}

    /// Begins a recording.
    void restart(Nanoseconds origin);

    /// Between two windows: the ids of images, contexts and stacks are no longer valid.
    void forget_ids();

    /// Whether the next sweep must copy the stacks of open waits again. Asking resets it.
    [[nodiscard]] bool take_need_for_stacks() { return std::exchange(needs_stacks_, false); }

    void add_wakeup(LiveTask& sleeper, Nanoseconds wait_began, WaitCause cause);

    /// `site` is empty if the report had no stacks.
    void add_wait(LiveTask& task, ContextId context, const Wait& wait, Nanoseconds now,
                  const std::optional<WaitSite>& site);

    void add_times(LiveTask& task, ContextId context, const TimesSoFar& times);

    /// For a CPU sample that has been counted under `key`. `find_site` gives its part of the stack for the
    /// timeline.
    template <class FindSite>
    void add_running(SampleKey key, const Sample& sample, bool measures_time, FindSite find_site) {
        key.kind = BlockKind::latency;
        counts_->add(key, sample.weight / sample.running_tasks);
        // However many CPUs are busy, the timeline gets no more samples than from two.
        const unsigned stride = (sample.running_tasks + 1U) / 2;
        if (measures_time && random_() % stride == 0) {
            add_span(key, find_site(), sample.time, sample.weight * stride, false);
        }
    }

    /// A wait of operf's own code, before it became the command. It is not sampled, but the timeline needs
    /// it.
    void add_launch_wait(const LiveTask& launcher, const Wait& wait, Nanoseconds now);

    [[nodiscard]] std::vector<WaitCause> take_causes() { return std::exchange(new_causes_, {}); }

private:
    TaskWaits& waits_of(LiveTask& task, Nanoseconds began) const;
    CauseId id_of(const WaitCause& cause);
    void add_part(const WaitSite& site, Nanoseconds end, Nanoseconds weight, bool is_exact);
    void add_span(SampleKey key, StackId site, Nanoseconds end, std::uint64_t weight, bool is_exact);

    void add_launch_spans(ContextId context);

    std::uint32_t launcher_tid_ = 0;
    std::vector<std::pair<Wait, Nanoseconds>> launch_waits_;  ///< Each with its end.
    WaitEvents events_;
    SampleCounts* counts_;
    Counters* counters_;
    Nanoseconds origin_ = 0;
    std::uint64_t generation_ = 1;
    bool needs_stacks_ = false;
    std::map<WaitCause, CauseId> causes_;
    std::vector<WaitCause> new_causes_;
    std::uint32_t last_cause_ = 0;
    std::minstd_rand random_{std::random_device{}()};
};

}  // namespace op
