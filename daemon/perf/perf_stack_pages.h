// What BPF adds to a perf sample: stack pages, and Python's frames.
#pragma once

#include "daemon/perf/perf_event_set.h"
#include "module/bpf/task_events.h"

#include <deque>
#include <set>

namespace op {

/// They have rings of their own, so that losing one costs a stack its callers, and never a sample.
class PerfStackPages {
public:
    /// `output_map` is borrowed. The BPF program writes to the events in it, one for each CPU.
    PerfStackPages(int output_map, std::size_t ring_size, const Waker& waker);

    /// That part of a sample, or empty. Valid until forget_before().
    [[nodiscard]] std::string_view find(int cpu, const opkin_bpf_sample_key& sample);
    /// Every sample from before that time has been read.
    void forget_before(Nanoseconds time);
    void follow_hotplug();

private:
    struct Record {
        opkin_bpf_sample_key key{};
        std::string pages;
        bool is_spent = false;  ///< Then no sample may take it.
    };

    void connect(int cpu);
    std::deque<Record>& read(int cpu);

    int output_map_;
    PerfEventSet events_;
    std::set<int> after_loss_;
    std::map<int, std::deque<Record>> records_;  ///< By CPU, oldest first.
};

}  // namespace op
