#include "daemon/perf/perf_samples.h"

#include "daemon/perf/perf_registers.h"
#include "daemon/records/stack_records.h"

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

/// The sample belongs where the task left user space, or somewhere in the kernel.
void undo_skid(const PerfSampleLayout& layout, const StackCopy& user, Sample& sample) {
    if (layout.only_mode && sample.mode != CpuMode::guest && sample.mode != *layout.only_mode) {
        sample.mode = *layout.only_mode;
        sample.address = {sample.mode == CpuMode::user ? user.registers[reg::program_counter] : 0};
    }
}

}  // namespace

void decode_perf_sample(std::string_view record, const PerfSampleLayout& layout, PerfSampleOrigin& origin,
                        StackStore& stacks, RecordBatch& batch, SampleParts* parts) {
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
    origin.weight_seen += sample.weight;
    // The parts of samples that were lost must not pass for this one's.
    const Nanoseconds previous =
        std::exchange(origin.is_after_loss, false) ? sample.time - 1 : origin.last_sample_at;
    origin.last_sample_at = sample.time;
    if (!layout.stack) {
        if (layout.only_mode) {
            StackCopy user;
            if (layout.has_user_address()) {
                take_perf_registers(fields, own_machine, perf_program_counter_mask(own_machine), user);
            }
            undo_skid(layout, user, sample);
        }
        sample.cgroup = fields.take<CgroupId>();
        return;
    }
    Sample with_stack = sample;  // StackStore::add() adds it again, unless it is out of memory.
    batch.samples.pop_back();
    if (std::optional<StackInRing> stack = layout.stack->take(fields, with_stack.address)) {
        with_stack.cgroup = fields.take<CgroupId>();
        undo_skid(layout, stack->facts, with_stack);
        if (parts != nullptr) {
            const PartQueue& queue = parts->of(origin.cpu);
            const auto find = [&](opkin_bpf_sample_part part) {
                return queue.find(
                    {with_stack.time, stack->facts.registers[reg::stack_pointer], part, origin.event},
                    previous);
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
