#include "daemon/perf/perf_sampler.h"

#include "daemon/records/record_cursor.h"
#include "daemon/system/cgroup_tree.h"
#include "module/opkin_period.h"

#include <sys/ioctl.h>

namespace op {
namespace {

bool is_redrawn(const PlannedEvent& event, const Target& target) {
    // PERF_EVENT_IOC_PERIOD does not reach the copies of an event that new tasks inherit.
    return event.type.measures_time() && !target.per_task();
}

std::uint64_t first_period(const PlannedEvent& event, const Target& target) {
    const bool may_adjust = event.type.measures_time() && event.frequency != 0;
    return is_redrawn(event, target) || may_adjust ? opkin_initial_period(event.info.count)
                                                   : event.info.count;
}

perf_event_attr attributes_for(const PlannedEvent& event, const Target& target) {
    perf_event_attr attributes{
        .sample_period = first_period(event, target),
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
    };
    // Only in frequency mode: with a fixed period, PERF_SAMPLE_PERIOD makes every software event a sample.
    if (attributes.sample_period == 0) {
        attributes.freq = 1;
        attributes.sample_freq = event.frequency;
        attributes.sample_type |= PERF_SAMPLE_PERIOD;
    }
    if (perf_uses_cgroup_v2()) {
        attributes.sample_type |= PERF_SAMPLE_CGROUP;
    }
    attributes.disabled = 1;
    attributes.enable_on_exec = target.per_task() && target.scope == Scope::command ? 1 : 0;
    attributes.exclude_kernel = event.info.kernel ? 0 : 1;
    attributes.exclude_user = event.info.user ? 0 : 1;
    // This also drops interrupts on an idle CPU, which a whole-machine profile needs. PMUs may refuse it.
    attributes.exclude_idle = event.type.needs_pmu() || target.scope == Scope::machine ? 0 : 1;
    return attributes;
}

/// Roughly how many samples were missed while the event was throttled.
std::uint64_t missed_samples(Nanoseconds duration, const PlannedEvent& event) {
    if (event.frequency != 0) {
        return duration * event.frequency / second;
    }
    return event.type.measures_time() ? duration / event.info.count : 0;
}

}  // namespace

PerfSampler::PerfSampler(const std::vector<PlannedEvent>& events, std::uint32_t stack_window,
                         const Target& target, std::size_t ring_size, const Waker& waker)
    : ring_size_(ring_size),
      stacks_(StackFlow::of(events, stack_window).budget()),
      starts_at_exec_(target.per_task() && target.scope == Scope::command) {
    for (const PlannedEvent& plan : events) {
        perf_event_attr attributes = attributes_for(plan, target);
        std::optional<PerfStackLayout> stack_layout;
        if (stack_window != 0) {
            stack_layout.emplace(PerfStackLayout::of(plan, stack_window)).request_in(attributes);
            // Early, as the ring may hold only a few milliseconds of these.
            attributes.watermark = 1;
            attributes.wakeup_watermark = static_cast<std::uint32_t>(ring_size / 8);
        }
        Event& event = events_.emplace_back(
            Event{plan,
                  {first_period(plan, target), stack_layout},
                  is_redrawn(plan, target),
                  {plan.info.name, attributes, target, ring_size, waker, plan.type.codes}});
        for (const auto& [number, cpu] : event.set.cpus()) {
            reset_cpu(event, number);
        }
    }
}

void PerfSampler::set_filter(int program) {
    for (Event& event : events_) {
        event.set.set_filter(program);
    }
}

void PerfSampler::add_stack_pages(int output_map, const Waker& waker) {
    constexpr std::size_t min_ring_size = std::size_t{256} << 10U;
    pages_.emplace(output_map, std::max(ring_size_ / 2, min_ring_size), waker);
}

void PerfSampler::reset_cpu(Event& event, int cpu) {
    CpuState& state = event.states[cpu] = {
        {static_cast<std::uint8_t>(&event - events_.data()), static_cast<std::uint16_t>(cpu)}};
    if (event.redrawn) {
        state.draw.emplace(event.plan.info.count, std::random_device{}());
    }
}

void PerfSampler::read_cpu(const Event& event, CpuState& state, PerfEventSet::Cpu& cpu, RecordBatch& batch) {
    const std::size_t used = cpu.ring.drain([&](const perf_event_header& header, std::string_view record) {
        RecordCursor fields(record.substr(sizeof header));
        if (header.type == PERF_RECORD_SAMPLE) {
            decode_perf_sample(record, event.layout, state, stacks_, batch, pages_ ? &*pages_ : nullptr);
        } else if (header.type == PERF_RECORD_LOST) {
            fields.take<std::uint64_t>();
            cpu.lost_in_records += fields.take<std::uint64_t>();
        } else if (header.type == PERF_RECORD_THROTTLE) {
            state.throttled_at = fields.take<Nanoseconds>();
            batch.counters.add(Counter::throttled_by_kernel);
        } else if (header.type == PERF_RECORD_UNTHROTTLE && state.throttled_at != 0) {
            // Throttling ends at the next tick that finds the event running, so cap it at 10 ms (HZ=100).
            const Nanoseconds duration = fields.take<Nanoseconds>() - std::exchange(state.throttled_at, 0);
            batch.counters.add(Counter::throttled_by_kernel,
                               missed_samples(std::min(duration, 10 * millisecond), event.plan));
        }
    });
    if (used > cpu.ring.capacity() / 2) {
        state.loss = Counter::lost_ring_full;
    }
    batch.counters.add(state.loss, cpu.take_lost());

    if (state.draw && state.draw->is_due(batch.read_at)) {
        std::uint64_t period = state.draw->draw();
        if (ioctl(cpu.events.front().get(), PERF_EVENT_IOC_PERIOD, &period) == 0) {
            state.draw->took_effect(period, record_clock_now());
        }
    }
}

void PerfSampler::read(RecordBatch& batch) {
    for (Event& event : events_) {
        for (auto& [number, cpu] : event.set.cpus()) {
            read_cpu(event, event.states[number], cpu, batch);
        }
    }
    if (pages_) {
        pages_->forget_before(batch.read_at);
    }
}

void PerfSampler::audit(RecordBatch& batch) {
    if (pages_) {
        pages_->follow_hotplug();
    }
    for (Event& event : events_) {
        for (auto& [number, cpu] : event.set.cpus()) {
            cpu.read_counts();
            batch.counters.add(std::exchange(event.states[number].loss, Counter::lost_by_kernel),
                               cpu.take_lost());
        }
        const PerfEventSet::Hotplug hotplug = event.set.follow_hotplug([&] { read(batch); });
        for (const int cpu : hotplug.opened) {
            reset_cpu(event, cpu);
        }
        if (sampling_) {
            batch.counters.add(Counter::cpus_joined_late, hotplug.opened.size());
            batch.counters.add(Counter::cpus_not_watched, hotplug.misses_a_cpu ? 1 : 0);
        }
    }
}

void PerfSampler::set_sampling(bool on) {
    sampling_ = on;
    if (on && std::exchange(starts_at_exec_, false)) {
        return;
    }
    for (Event& event : events_) {
        event.set.set_enabled(on);
    }
}

std::vector<EventTotal> PerfSampler::totals() const {
    std::vector<EventTotal> totals;
    totals.reserve(events_.size());
    for (const Event& event : events_) {
        totals.push_back(event.set.total());
    }
    return totals;
}

}  // namespace op
