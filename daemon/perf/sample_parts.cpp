#include "daemon/perf/sample_parts.h"

#include "daemon/records/record_cursor.h"

#include <bpf/bpf.h>

#include <algorithm>

namespace op {
namespace {

constexpr perf_event_attr output_attributes{.type = PERF_TYPE_SOFTWARE,
                                            .config = PERF_COUNT_SW_BPF_OUTPUT,
                                            .sample_period = 1,
                                            .sample_type = PERF_SAMPLE_RAW};

}  // namespace

std::string_view PartQueue::find(const opkin_bpf_sample_key& sample, Nanoseconds previous) const {
    const auto time_of = [](const auto& part) { return Nanoseconds{part.first.time}; };
    const auto end = std::ranges::upper_bound(parts_, Nanoseconds{sample.time}, {}, time_of);
    const auto begin = std::ranges::upper_bound(parts_.begin(), end, previous, {}, time_of);
    for (auto part = end; part != begin;) {
        const auto& [key, bytes] = *--part;
        if (key.event == sample.event && key.part == sample.part &&
            key.stack_pointer == sample.stack_pointer) {
            return bytes;
        }
    }
    return {};
}

void PartQueue::forget_before(Nanoseconds time) {
    constexpr std::size_t of_one_sample = 2;  // The last one's, which may have yet to be written.
    while (parts_.size() > of_one_sample && parts_[of_one_sample].first.time < time) {
        parts_.pop_front();
    }
}

SampleParts::SampleParts(int output_map, std::size_t ring_size, const Waker& waker)
    : output_map_(output_map), events_("BPF's output", output_attributes, {}, ring_size, waker) {
    for (const auto& [number, cpu] : events_.cpus()) {
        connect(number);
    }
}

void SampleParts::connect(int cpu) {
    const int event = events_.cpus().at(cpu).events.front().get();
    bpf_map_update_elem(output_map_, &cpu, &event, BPF_ANY);
}

void SampleParts::follow_hotplug() {
    std::ranges::for_each(events_.follow_hotplug([] {}).opened, [this](int cpu) { connect(cpu); });
}

PartQueue& SampleParts::of(int cpu) {
    PartQueue& queue = queues_[cpu];
    if (const auto found = events_.cpus().find(cpu); found != events_.cpus().end()) {
        found->second.ring.drain([&](const perf_event_header& header, std::string_view record) {
            if (header.type == PERF_RECORD_SAMPLE) {
                RecordCursor fields(record.substr(sizeof header));
                const std::size_t size = fields.take<std::uint32_t>();
                const auto key = fields.take<opkin_bpf_sample_key>();
                queue.add(key, fields.take_bytes(size - sizeof key));
            }
        });
    }
    return queue;
}

void SampleParts::forget_before(Nanoseconds time) {
    for (const auto& [number, cpu] : events_.cpus()) {
        of(number).forget_before(time);
    }
}

}  // namespace op
