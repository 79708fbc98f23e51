#include "tests/bench/replay_moments.h"

#include "daemon/drivers/ring_pump.h"
#include "daemon/process/child_process.h"
#include "daemon/unwind/architecture.h"
#include "libop/base/error.h"

namespace op::bench {
namespace {

Moment moment_of(const Sample& sample) {
    Moment moment;
    if (sample.stack != nullptr) {
        const std::span<const std::byte> bytes = sample.stack->user_bytes;
        moment = {sample.stack->registers, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}};
    }
    moment.registers[reg::program_counter] = sample.address.value;
    return moment;
}

void take_records(RingPump& pump, std::uint32_t pid, SampledProcess& process) {
    RecordBatch batch;
    pump.audit();
    pump.take(batch);
    std::ranges::stable_sort(batch.changes, {}, &Change::time);
    for (const Change& change : batch.changes) {
        const auto* mapped = std::get_if<CodeMapped>(&change.what);
        if (mapped != nullptr && mapped->task.pid == pid && mapped->inode != 0) {
            process.mappings.push_back(*mapped);
        }
    }
    std::ranges::stable_sort(batch.samples, {}, &Sample::time);
    for (const Sample& sample : batch.samples) {
        if (sample.task.pid == pid && sample.mode == CpuMode::user) {
            process.moments.push_back(moment_of(sample));
        }
    }
}

}  // namespace

SampledProcess sample_command(const Arguments& command, bool stacks) {
    ChildProcess child(command);
    const auto pid = static_cast<std::uint32_t>(child.pid());
    // Flat samples are replayed so often that they need more variety.
    const CaptureOptions options{.frequency = stacks ? 4000U : 16000U,
                                 .driver = DriverChoice::perf,
                                 .stack_depth = stacks ? whole_stacks : 0};
    const Target target{
        .scope = Scope::command, .list_tasks = [pid] { return std::vector{pid}; }, .pids = {pid}};
    RingPump pump(options, target);
    pump.set_sampling(true);
    if (const int reason = child.release(); reason != 0) {
        throw os_error("cannot run " + command.front(), reason);
    }
    SampledProcess process;
    for (bool has_ended = false; !has_ended;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        has_ended = child.reap(false);
        take_records(pump, pid, process);
    }
    if (child.exit_status() != 0 || process.moments.empty() || process.mappings.empty()) {
        throw Error(command.front() + " failed, or took no sample",
                    "Give a command that works for about a second.");
    }
    return process;
}

}  // namespace op::bench
