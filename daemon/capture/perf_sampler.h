// The perf driver's samples.
#pragma once

#include "daemon/capture/perf_event_set.h"
#include "daemon/capture/period_draw.h"
#include "daemon/capture/record_source.h"
#include "daemon/capture/stack_records.h"
#include "libop/events/event_plan.h"

namespace op {

class PerfSampler : public Sampler {
public:
    /// Sampling is off at first. `stack_window` is 0 for no stacks.
    PerfSampler(const std::vector<PlannedEvent>& events, std::uint32_t stack_window, const Target& target,
                std::size_t ring_size, const Waker& waker);

    void read(RecordBatch& batch) override;
    void audit(RecordBatch& batch) override;
    void set_sampling(bool on) override;
    [[nodiscard]] std::vector<EventTotal> totals() const override;
    [[nodiscard]] StackStore& stack_store() override { return stacks_; }

private:
    struct CpuState {
        std::optional<PeriodDraw> draw;
        Nanoseconds throttled_at = 0;
        /// What a loss is put down to. The kernel has other causes than a full ring, and does not name them.
        Counter loss = Counter::lost_by_kernel;
    };

    struct Event {
        PlannedEvent plan;
        std::uint64_t period = 0;  ///< As opened. 0 if each sample carries its own.
        bool redrawn = false;
        std::optional<PerfStackLayout> stack_layout;
        PerfEventSet set;
        std::map<int, CpuState> states;
    };

    static void reset_cpu(Event& event, int cpu);
    void read_cpu(Event& event, Sample sample, PerfEventSet::Cpu& cpu, RecordBatch& batch);
    void read_sample(const Event& event, CpuState& state, Sample sample, RecordCursor fields,
                     RecordBatch& batch);

    std::vector<Event> events_;
    StackStore stacks_;
    bool starts_at_exec_;
    bool sampling_ = false;
};

}  // namespace op
