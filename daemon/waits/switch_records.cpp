#include "daemon/waits/switch_records.h"

#include "daemon/perf/perf_event_set.h"
#include "daemon/records/record_cursor.h"
#include "daemon/records/stack_store.h"
#include "daemon/system/proc_scan.h"
#include "libop/base/hash_map.h"
#include "libop/base/quantity.h"

#include <algorithm>
#include <mutex>

namespace op {
namespace {

struct Switch {
    enum class Kind : std::uint8_t { created, switched, exited };

    Nanoseconds time = 0;
    TaskRef task;
    Kind kind = Kind::switched;
    TaskState next = TaskState::runnable;
};

std::optional<Switch> decode_switch(const perf_event_header& header, std::string_view record) {
    RecordCursor ending(
        record.substr(record.size() - std::min(record.size(), sizeof(TaskRef) + sizeof(Nanoseconds))));
    Switch change{.task = ending.take<TaskRef>()};
    change.time = ending.take<Nanoseconds>();
    if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) {
        const auto ids = RecordCursor(record.substr(sizeof header)).take<std::array<std::uint32_t, 3>>();
        change.task = {ids[0], ids[2]};
        change.kind = header.type == PERF_RECORD_FORK ? Switch::Kind::created : Switch::Kind::exited;
    } else if (header.type != PERF_RECORD_SWITCH && header.type != PERF_RECORD_SWITCH_CPU_WIDE) {
        return std::nullopt;
    } else if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) {
        change.next = TaskState::running;
    } else if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) == 0) {
        change.next = TaskState::blocked;
    }
    return change;
}

PerfEventSet open_switch_event(const Target& target, const Waker& waker) {
    perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE,
                               .config = PERF_COUNT_SW_DUMMY,
                               .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME};
    attributes.disabled = attributes.exclude_kernel = attributes.context_switch = attributes.task = 1;
    // Locked memory is short without root, and the samples need most of it.
    const std::size_t ring_size = target.per_task() ? mebibyte / 8 : mebibyte;
    return {"the event for context switches", attributes, target.per_task() ? target : Target{}, ring_size,
            waker};
}

class SwitchRecords : public WaitSource {
public:
    SwitchRecords(const Target& target, const Waker& waker)
        : target_(&target), events_(open_switch_event(target, waker)) {}

    void follow(std::uint32_t /*pid*/) override {}  // The pipeline drops the totals of other tasks.

    void start(Nanoseconds since) override {
        const std::scoped_lock lock(mutex_);
        events_.set_enabled(true);
        clocks_.clear();
        std::vector<std::uint32_t> tids =
            target_->per_task() ? target_->list_tasks() : std::vector<std::uint32_t>{};
        std::ranges::sort(tids);
        for (const TaskRef task : list_tasks()) {
            if (!target_->per_task() || std::ranges::binary_search(tids, task.tid)) {
                clocks_[task.tid] = {task.pid, {.origin = since}, since};
            }
        }
    }

    void stop() override {
        const std::scoped_lock lock(mutex_);
        events_.set_enabled(false);
    }

    bool sweep(Nanoseconds until, bool /*copies_again*/) override {
        const std::scoped_lock lock(mutex_);
        sweep_until_ = until;
        return true;
    }

    void read(RecordBatch& batch) override {
        const std::scoped_lock lock(mutex_);
        for (const Sample& sample : batch.samples) {
            if (const auto clock = clocks_.find(sample.task.tid);
                clock != clocks_.end() && !clock->second.state) {
                waiting_.push_back(
                    {clock->second.since, sample.task, Switch::Kind::switched, TaskState::running});
            }
        }
        for (auto& entry : events_.cpus()) {
            drain(entry.second);
            batch.counters.add(Counter::lost_wait_records, entry.second.take_lost());
        }
        // A task's next record may be in a ring that was read before it was written.
        std::ranges::stable_sort(waiting_, {}, &Switch::time);
        const auto end = std::ranges::upper_bound(waiting_, batch.read_at, {}, &Switch::time);
        std::for_each(waiting_.begin(), end, [&](const Switch& change) { apply(change, batch); });
        waiting_.erase(waiting_.begin(), end);
    }

    void audit(RecordBatch& batch) override {
        const std::scoped_lock lock(mutex_);
        const PerfEventSet::Hotplug hotplug = events_.follow_hotplug([] {});
        batch.counters.add(Counter::cpus_not_watched, hotplug.misses_a_cpu ? 1 : 0);
        if (const Nanoseconds until = std::exchange(sweep_until_, 0); until != 0) {
            for (auto [tid, clock] : clocks_) {
                clock.advance(until);
                report(clock, tid, until, batch);
            }
        }
    }

private:
    struct Clock {
        std::uint32_t pid = 0;
        TimesSoFar times;
        Nanoseconds since = 0;
        std::optional<TaskState> state;  ///< Empty until its first switch or sample.

        void advance(Nanoseconds now) {
            times.measured[state.value_or(TaskState::blocked)] += now - std::min(now, since);
            since = std::max(since, now);
        }
    };

    void drain(PerfEventSet::Cpu& cpu) {
        cpu.ring.drain([&](const perf_event_header& header, std::string_view record) {
            if (header.type == PERF_RECORD_LOST) {
                cpu.lost_in_records +=
                    RecordCursor(record.substr(sizeof header)).take<std::array<std::uint64_t, 2>>()[1];
            } else if (const std::optional<Switch> change = decode_switch(header, record)) {
                waiting_.push_back(*change);
            }
        });
    }

    void apply(const Switch& change, RecordBatch& batch) {
        if (change.kind == Switch::Kind::created) {
            clocks_[change.task.tid] = {change.task.pid, {.origin = change.time}, change.time, change.next};
            return;
        }
        const auto found = clocks_.find(change.task.tid);
        if (found == clocks_.end()) {
            return;
        }
        Clock& clock = found.value();
        if (change.kind == Switch::Kind::exited || change.next != TaskState::running) {
            clock.state = TaskState::running;  // Whatever was known or missed, it has been running.
        }
        clock.advance(change.time);
        clock.state = change.next;
        if (change.kind == Switch::Kind::exited) {
            report(clock, change.task.tid, change.time, batch);
            clocks_.erase(found);
        }
    }

    void report(const Clock& clock, std::uint32_t tid, Nanoseconds time, RecordBatch& batch) {
        if (!records_.try_add({.time = time, .task = {clock.pid, tid}}, {.facts = {.sched = clock.times}},
                              batch)) {
            batch.counters.add(Counter::lost_wait_records);
        }
    }

    const Target* target_;
    std::mutex mutex_;
    PerfEventSet events_;
    std::vector<Switch> waiting_;
    HashMap<std::uint32_t, Clock> clocks_;  ///< By tid.
    Nanoseconds sweep_until_ = 0;
    StackStore records_{64 * mebibyte};
};

}  // namespace

std::unique_ptr<WaitSource> open_switch_records(const Target& target, const Waker& waker) {
    return std::make_unique<SwitchRecords>(target, waker);
}

}  // namespace op
