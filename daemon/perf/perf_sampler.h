// The perf driver's samples.
#pragma once

#include "daemon/perf/perf_event_set.h"
#include "daemon/perf/perf_samples.h"
#include "daemon/perf/throttle_meter.h"
#include "daemon/records/record_source.h"
#include "libop/events/event_plan.h"

namespace op {

class PerfSampler : public Sampler {
public:
    /// Sampling is off at first. `stack_window` is 0 for no stacks.
    PerfSampler(const std::vector<PlannedEvent>& events, std::uint32_t stack_window, const Target& target,
                std::size_t ring_size, const Waker& waker);

    /// As PerfEventSet::set_filter(), for every event. `unwanted_map` has the weights that it drops.
    void set_filter(int program, int unwanted_map);

    /// Reads what the filter adds to each sample. Throws if there is no room for their rings.
    void add_sample_parts(int output_map, const Waker& waker);

    void read(RecordBatch& batch) override;
    void audit(RecordBatch& batch) override;
    void set_sampling(bool on) override;
    [[nodiscard]] std::vector<EventTotal> totals() const override;
    [[nodiscard]] StackStore& stack_store() override { return stacks_; }

private:
    struct CpuState : PerfSampleOrigin {
        ThrottleMeter throttling;
        bool has_new_records = false;       ///< Since its counts were read.
        std::uint64_t unwanted_before = 0;  ///< The filter's total for that CPU when the event was opened.
        /// Where the next loss is counted. The kernel does not say whether a full ring was the cause.
        Counter loss = Counter::lost_by_kernel;
    };

    struct Event {
        PlannedEvent plan;
        PerfSampleLayout layout;
        bool redrawn = false;
        PerfEventSet set;
        std::map<int, CpuState> states;
    };

    /// By CPU.
    [[nodiscard]] std::vector<std::uint64_t> read_unwanted(const Event& event) const;
    void read_counts(Event& event, RecordBatch& batch);
    void reset_cpu(Event& event, int cpu);
    void read_cpu(const Event& event, CpuState& state, PerfEventSet::Cpu& cpu, RecordBatch& batch);

    std::vector<Event> events_;
    std::size_t ring_size_;
    std::optional<SampleParts> parts_;
    StackStore stacks_;
    int unwanted_map_ = -1;
    std::size_t audits_ = 0;
    bool is_per_task_;
    bool starts_at_exec_;
    bool sampling_ = false;
};

}  // namespace op
