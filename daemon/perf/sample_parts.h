// What BPF adds to a perf sample: stack pages, and Python's frames.
#pragma once

#include "daemon/perf/perf_event_set.h"
#include "module/bpf/task_events.h"

#include <deque>

namespace op {

/// One CPU's parts, until their samples have been read.
class PartQueue {
public:
    void add(const opkin_bpf_sample_key& key, std::string_view bytes) { parts_.emplace_back(key, bytes); }

    /// That part of a sample, or empty. It is stamped after the event's `previous` sample, and no later than
    /// its own. The two stamps can be far apart, as a virtual CPU may be stopped between them.
    [[nodiscard]] std::string_view find(const opkin_bpf_sample_key& sample, Nanoseconds previous) const;
    /// Every sample from before that time has been read.
    void forget_before(Nanoseconds time);

private:
    std::deque<std::pair<opkin_bpf_sample_key, std::string>> parts_;  ///< The oldest is first.
};

/// They have rings of their own, so that losing one costs a sample some frames, but never the sample.
class SampleParts {
public:
    /// `output_map` is borrowed. The BPF program writes to the events in it, one for each CPU.
    SampleParts(int output_map, std::size_t ring_size, const Waker& waker);

    /// With all that its ring has.
    PartQueue& of(int cpu);
    void forget_before(Nanoseconds time);
    void follow_hotplug();

private:
    void connect(int cpu);

    int output_map_;
    PerfEventSet events_;
    std::map<int, PartQueue> queues_;
};

}  // namespace op
