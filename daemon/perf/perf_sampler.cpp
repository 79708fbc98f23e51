#include "daemon/perf/perf_sampler.h"

#include "daemon/perf/perf_registers.h"
#include "daemon/perf/stack_flow.h"
#include "daemon/records/record_cursor.h"
#include "daemon/system/bpf_object.h"
#include "daemon/system/cgroup_tree.h"
#include "module/bpf/task_events.h"
#include "module/opkin_period.h"

#include <bpf/bpf.h>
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
    attributes.exclude_guest = event.excludes_guests ? 1 : 0;
    attributes.precise_ip = event.info.precision & 3U;
    // This also drops interrupts on an idle CPU, which a whole-machine profile needs. PMUs may refuse it.
    attributes.exclude_idle = event.type.needs_pmu() || target.scope == Scope::machine ? 0 : 1;
    return attributes;
}

/// The weight that one CPU's samples would have had in the turns that their event missed.
std::uint64_t missed_since(const EventTotal& before, const EventTotal& now) {
    const auto running = static_cast<double>(now.running - before.running);
    const auto enabled = static_cast<double>(now.enabled - before.enabled);
    return running > 0 && running < enabled
               ? static_cast<std::uint64_t>(static_cast<double>(now.profiled - before.profiled) *
                                            (enabled / running - 1))
               : 0;
}

std::optional<CpuMode> only_mode_of(const PlannedEvent& event) {
    if (!event.type.needs_pmu() || event.info.kernel == event.info.user) {
        return std::nullopt;
    }
    return event.info.user ? CpuMode::user : CpuMode::kernel;
}

}  // namespace

PerfSampler::PerfSampler(const std::vector<PlannedEvent>& events, std::uint32_t stack_window,
                         const Target& target, std::size_t ring_size, const Waker& waker)
    : ring_size_(ring_size),
      stacks_(StackFlow::of(events, stack_window).budget()),
      is_per_task_(target.per_task()),
      starts_at_exec_(target.per_task() && target.scope == Scope::command) {
    for (const PlannedEvent& plan : events) {
        perf_event_attr attributes = attributes_for(plan, target);
        static_assert(max_events <= OPKIN_BPF_MAX_EVENTS);
        attributes.aux_watermark = static_cast<std::uint32_t>(events_.size());
        PerfSampleLayout layout{.period = first_period(plan, target), .only_mode = only_mode_of(plan)};
        if (stack_window != 0) {
            layout.stack.emplace(PerfStackLayout::of(plan, stack_window)).request_in(attributes);
            // Early, as the ring may hold only a few milliseconds of these.
            attributes.watermark = 1;
            attributes.wakeup_watermark = static_cast<std::uint32_t>(ring_size / 8);
        } else if (layout.has_user_address()) {
            attributes.sample_type |= PERF_SAMPLE_REGS_USER;
            attributes.sample_regs_user = perf_program_counter_mask(own_machine);
        }
        Event& event = events_.emplace_back(
            Event{plan,
                  layout,
                  is_redrawn(plan, target),
                  {plan.info.name, attributes, target, ring_size, waker, plan.type.codes}});
        for (const auto& [number, cpu] : event.set.cpus()) {
            reset_cpu(event, number);
        }
    }
}

void PerfSampler::set_filter(int program, int unwanted_map) {
    unwanted_map_ = unwanted_map;
    for (Event& event : events_) {
        event.set.set_filter(program);
    }
}

void PerfSampler::add_sample_parts(int output_map, const Waker& waker) {
    constexpr std::size_t min_ring_size = std::size_t{256} << 10U;
    parts_.emplace(output_map, std::max(ring_size_ / 2, min_ring_size), waker);
}

void PerfSampler::reset_cpu(Event& event, int cpu) {
    CpuState& state = event.states[cpu] = {
        {static_cast<std::uint8_t>(&event - events_.data()), static_cast<std::uint16_t>(cpu)}};
    state.unwanted_before = read_unwanted(event).at(static_cast<std::size_t>(cpu));
    if (event.redrawn) {
        state.draw.emplace(event.plan.info.count, std::random_device{}());
    }
}

void PerfSampler::read_cpu(const Event& event, CpuState& state, PerfEventSet::Cpu& cpu, RecordBatch& batch) {
    const std::size_t used = cpu.ring.drain([&](const perf_event_header& header, std::string_view record) {
        RecordCursor fields(record.substr(sizeof header));
        if (header.type == PERF_RECORD_SAMPLE) {
            decode_perf_sample(record, event.layout, state, stacks_, batch, parts_ ? &*parts_ : nullptr);
        } else if (header.type == PERF_RECORD_LOST) {
            fields.take<std::uint64_t>();
            state.is_after_loss = true;
            cpu.lost_in_records += fields.take<std::uint64_t>();
        } else if (header.type == PERF_RECORD_THROTTLE) {
            state.throttling.note_stop(fields.take<Nanoseconds>(), state.last_sample_at);
        } else if (header.type == PERF_RECORD_UNTHROTTLE) {
            batch.counters.add(
                Counter::throttled_by_kernel,
                state.throttling.note_restart(fields.take<Nanoseconds>(), state.last_sample_at));
        }
    });
    state.has_new_records |= used != 0;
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
    if (parts_) {
        parts_->forget_before(batch.read_at);
    }
}

std::vector<std::uint64_t> PerfSampler::read_unwanted(const Event& event) const {
    std::vector<std::uint64_t> weights(possible_cpus());
    if (const auto index = static_cast<std::uint32_t>(&event - events_.data());
        unwanted_map_ >= 0 && !event.plan.is_clock()) {
        bpf_map_lookup_elem(unwanted_map_, &index, weights.data());
    }
    return weights;
}

/// Reading a count interrupts its CPU, so only a few of those without new samples are asked each time.
void PerfSampler::read_counts(Event& event, RecordBatch& batch) {
    constexpr std::size_t cpus_at_once = 8;
    const std::size_t turns = (event.set.cpus().size() + cpus_at_once - 1) / cpus_at_once;
    const std::vector<std::uint64_t> unwanted = read_unwanted(event);
    std::size_t position = 0;
    std::size_t asked = 0;
    for (auto& [number, cpu] : event.set.cpus()) {
        CpuState& state = event.states[number];
        if (position++ / cpus_at_once != audits_ % turns && !state.has_new_records && !is_per_task_) {
            continue;
        }
        if (++asked % (4 * cpus_at_once) == 0) {
            read(batch);  // Or on a large machine the rings would fill meanwhile.
        }
        const EventTotal before = cpu.total;
        cpu.read_counts();
        read_cpu(event, state, cpu, batch);
        state.has_new_records = false;
        state.loss = Counter::lost_by_kernel;
        if (!is_per_task_) {
            cpu.total.profiled = state.weight_seen;
            cpu.total.missed += missed_since(before, cpu.total);
        }
        cpu.total.throttled = state.throttling.total();
        cpu.total.overflowed =
            state.weight_seen + unwanted.at(static_cast<std::size_t>(number)) - state.unwanted_before;
    }
}

void PerfSampler::audit(RecordBatch& batch) {
    ++audits_;
    if (parts_) {
        parts_->follow_hotplug();
    }
    for (Event& event : events_) {
        read_counts(event, batch);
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
