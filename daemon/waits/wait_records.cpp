#include "daemon/waits/wait_records.h"

#include "daemon/records/record_cursor.h"
#include "daemon/records/stack_records.h"
#include "daemon/waits/wait_reason.h"
#include "module/bpf/waits.h"

#include <algorithm>
#include <cstddef>
#include <span>

namespace op {
namespace {

TaskTimes task_times_of(std::span<const unsigned long long, OPKIN_STATES> by_state) {
    TaskTimes times;
    times[TaskState::running] = by_state[OPKIN_RUNNING];
    times[TaskState::runnable] = by_state[OPKIN_RUNNABLE];
    times[TaskState::blocked] = by_state[OPKIN_BLOCKED];
    return times;
}

WaitRecord decode_times(const opkin_times& fields) {
    TimesSoFar times{
        .origin = fields.origin, .measured = task_times_of(fields.times), .is_last = fields.is_last != 0};
    times.kernels[TaskState::running] = fields.kernel_running;
    times.kernels[TaskState::runnable] = fields.kernel_runnable;
    return {{.time = fields.header.time, .task = {fields.pid, fields.tid}}, {.facts = {.sched = times}}};
}

SchedEvent sched_event_of(const opkin_wait& fields) {
    const auto has = [&](std::uint32_t flag) { return (fields.flags & flag) != 0; };
    if (fields.header.type == OPKIN_RECORD_WAIT) {
        return Wait{fields.began,           fields.woken,         task_times_of(fields.weights),
                    wait_reason_of(fields), has(OPKIN_WAIT_OPEN), has(OPKIN_WAIT_HAS_STACKS)};
    }
    return Wakeup{fields.sleeper_tid,         fields.began,
                  std::to_array(fields.comm), has(OPKIN_WAIT_FOLLOWED),
                  has(OPKIN_WAIT_EXITING),    has(OPKIN_WAIT_KERNEL_THREAD)};
}

bool decode_stacks(std::string_view record, std::uint32_t window, StackInRing& stack) {
    using Layout = opkin_wait_with_stacks;
    RecordCursor rest(record);
    const auto fields = rest.take<Layout>();
    rest.take_bytes(std::size_t{fields.pages.count} * OPKIN_STACK_PAGE_SIZE);
    stack.user_bytes = rest.take_bytes(fields.stack_size).substr(0, window);
    RecordCursor python(rest.take_bytes(fields.python_size));
    if (rest.overran()) {
        return false;
    }
    take_python_stack(python, stack);
    stack.kernel_frames = record.substr(offsetof(Layout, kernel_frames), fields.kernel_frame_bytes);
    stack.facts.kernel_frames_cut = fields.kernel_frame_bytes == sizeof fields.kernel_frames;
    if (fields.wait.user_abi != OPKIN_ABI_NONE) {
        stack.facts.abi = abi_in_record(fields.wait.user_abi);
        std::ranges::copy(fields.registers, stack.facts.registers.begin());
        stack.facts.fills_window = fields.stack_size >= window;
        stack.user_frames = record.substr(offsetof(Layout, user_frames), fields.user_frame_bytes);
        stack.user_frames.remove_prefix(std::min(stack.user_frames.size(), sizeof(std::uint64_t)));
        add_stack_pages(record.substr(offsetof(Layout, pages)), stack);
    }
    return true;
}

}  // namespace

std::optional<WaitRecord> decode_wait_record(std::string_view record, std::uint32_t stack_window) {
    if (RecordCursor(record).take<opkin_header>().type == OPKIN_RECORD_TIMES) {
        return decode_times(RecordCursor(record).take<opkin_times>());
    }
    const auto fields = RecordCursor(record).take<opkin_wait>();
    WaitRecord decoded{{.time = fields.header.time,
                        .cgroup = fields.cgroup,
                        .task = {fields.pid, fields.tid},
                        .cpu = fields.header.cpu,
                        .mode = CpuMode::kernel},
                       {.facts = {.sched = sched_event_of(fields)}}};
    if ((fields.flags & OPKIN_WAIT_HAS_STACKS) != 0 && !decode_stacks(record, stack_window, decoded.stack)) {
        return std::nullopt;
    }
    return decoded;
}

}  // namespace op
