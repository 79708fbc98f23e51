#include "daemon/perf/perf_stack_pages.h"

#include "daemon/records/record_cursor.h"

#include <bpf/bpf.h>

#include <algorithm>
#include <utility>

namespace op {
namespace {

/// The kernel stamps a sample just before it runs the program or just after, depending on its version.
constexpr Nanoseconds max_time_apart = millisecond;

constexpr perf_event_attr output_attributes{.type = PERF_TYPE_SOFTWARE,
                                            .config = PERF_COUNT_SW_BPF_OUTPUT,
                                            .sample_period = 1,
                                            .sample_type = PERF_SAMPLE_RAW};

}  // namespace

PerfStackPages::PerfStackPages(int output_map, std::size_t ring_size, const Waker& waker)
    : output_map_(output_map), events_("BPF's output", output_attributes, {}, ring_size, waker) {
    for (const auto& [number, cpu] : events_.cpus()) {
        connect(number);
    }
}

void PerfStackPages::connect(int cpu) {
    const int event = events_.cpus().at(cpu).events.front().get();
    bpf_map_update_elem(output_map_, &cpu, &event, BPF_ANY);
}

void PerfStackPages::follow_hotplug() {
    std::ranges::for_each(events_.follow_hotplug([] {}).opened, [this](int cpu) { connect(cpu); });
}

std::deque<PerfStackPages::Record>& PerfStackPages::read(int cpu) {
    std::deque<Record>& records = records_[cpu];
    if (const auto found = events_.cpus().find(cpu); found != events_.cpus().end()) {
        found->second.ring.drain([&](const perf_event_header& header, std::string_view record) {
            if (header.type == PERF_RECORD_SAMPLE) {
                RecordCursor fields(record.substr(sizeof header));
                const std::size_t size = fields.take<std::uint32_t>();
                const auto key = fields.take<opkin_bpf_sample_key>();
                // A sample whose own record was lost could take the next one.
                records.push_back(
                    {key, std::string(fields.take_bytes(size - sizeof key)), after_loss_.erase(cpu) != 0});
            } else if (header.type == PERF_RECORD_LOST) {
                after_loss_.insert(cpu);
            }
        });
    }
    return records;
}

std::string_view PerfStackPages::find(int cpu, const opkin_bpf_sample_key& sample) {
    const Nanoseconds time = sample.time;
    std::deque<Record>& records = read(cpu);
    Record* found = nullptr;
    Nanoseconds nearest = max_time_apart;
    for (auto record = std::ranges::partition_point(
             records, [&](const Record& one) { return one.key.time + max_time_apart < time; });
         record != records.end() && record->key.time < time + nearest; ++record) {
        if (record->key.stack_pointer == sample.stack_pointer && record->key.part == sample.part) {
            nearest = record->key.time < time ? time - record->key.time : record->key.time - time;
            found = &*record;
        }
    }
    if (found == nullptr || std::exchange(found->is_spent, true)) {
        return {};
    }
    return found->pages;
}

void PerfStackPages::forget_before(Nanoseconds time) {
    for (const auto& [number, cpu] : events_.cpus()) {
        std::deque<Record>& records = read(number);
        while (!records.empty() && records.front().key.time + max_time_apart < time) {
            records.pop_front();
        }
    }
}

}  // namespace op
