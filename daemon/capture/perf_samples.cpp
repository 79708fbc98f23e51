#include "daemon/capture/perf_samples.h"

namespace op {
namespace {

CpuMode mode_of(const perf_event_header& header) {
    switch (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) {
        case PERF_RECORD_MISC_USER:
            return CpuMode::user;
        case PERF_RECORD_MISC_KERNEL:
            return CpuMode::kernel;
        default:
            return CpuMode::guest;
    }
}

}  // namespace

void decode_perf_sample(std::string_view record, const PerfSampleLayout& layout, PerfSampleOrigin& origin,
                        StackStore& stacks, RecordBatch& batch) {
    RecordCursor fields(record);
    Sample sample{
        .cpu = origin.cpu, .event = origin.event, .mode = mode_of(fields.take<perf_event_header>())};
    sample.address = fields.take<RuntimeAddress>();
    sample.task = fields.take<TaskRef>();
    sample.time = fields.take<Nanoseconds>();
    sample.weight = layout.period == 0 ? fields.take<std::uint64_t>() : layout.period;
    if (origin.draw) {
        sample.weight = origin.draw->weigh(sample.time);
    }
    if (!layout.stack) {
        sample.cgroup = fields.take<CgroupId>();
        batch.samples.push_back(sample);
    } else if (const std::optional<StackInRing> stack = layout.stack->take(fields, sample.address)) {
        sample.cgroup = fields.take<CgroupId>();
        stacks.add(sample, *stack, batch);
    } else {
        batch.counters.add(Counter::lost_by_kernel);
    }
}

}  // namespace op
