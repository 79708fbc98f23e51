#include "daemon/perf/perf_samples.h"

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
                        StackStore& stacks, RecordBatch& batch, PerfStackPages* pages) {
    RecordCursor fields(record);
    // Built in place: copying a struct right after storing its fields stalls on store forwarding.
    Sample& sample = batch.samples.emplace_back();
    sample.cpu = origin.cpu;
    sample.event = origin.event;
    sample.mode = mode_of(fields.take<perf_event_header>());
    sample.address = fields.take<RuntimeAddress>();
    sample.task = fields.take<TaskRef>();
    sample.time = fields.take<Nanoseconds>();
    sample.weight = layout.period == 0 ? fields.take<std::uint64_t>() : layout.period;
    if (origin.draw) {
        sample.weight = origin.draw->weigh(sample.time);
    }
    if (!layout.stack) {
        sample.cgroup = fields.take<CgroupId>();
        return;
    }
    Sample with_stack = sample;  // StackStore::add() adds it again, unless it is out of memory.
    batch.samples.pop_back();
    if (std::optional<StackInRing> stack = layout.stack->take(fields, with_stack.address)) {
        with_stack.cgroup = fields.take<CgroupId>();
        if (pages != nullptr) {
            const auto find = [&](opkin_bpf_sample_part part) {
                return pages->find(origin.cpu,
                                   {with_stack.time, stack->facts.registers[reg::stack_pointer], part});
            };
            add_stack_pages(find(OPKIN_BPF_PAGES), *stack);
            RecordCursor python(find(OPKIN_BPF_PYTHON_STACK));
            take_python_stack(python, *stack);
        }
        stacks.add(with_stack, *stack, batch);
    } else {
        batch.counters.add(Counter::lost_by_kernel);
    }
}

}  // namespace op
