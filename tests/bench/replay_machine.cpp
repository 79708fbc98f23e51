#include "tests/bench/replay_machine.h"

#include "daemon/unwind/architecture.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace op::bench {
namespace {

constexpr std::uint32_t first_pid = 5'000'000;  ///< Higher than any in /proc.
constexpr std::uint64_t kernel_entry = 0xffffffff81000000;
constexpr std::uint64_t kernel_text = kernel_entry + 0x1000;
constexpr std::uint64_t kernel_end = kernel_text + 0x1000000;
constexpr std::uint64_t word = sizeof(std::uint64_t);

/// Another way to spell `path` for each number.
std::string respell(std::string path, std::uint32_t number) {
    for (; number != 0; number /= 2) {
        path.insert(0, number % 2 == 0 ? "/" : "/.");
    }
    return path;
}

std::string kernel_file(std::string_view name) {
    return name == "kallsyms"
               ? fmt::format("{:x} T __entry_text_start\n{:x} T __entry_text_end\n{:x} T _etext\n",
                             kernel_entry, kernel_text, kernel_end)
               : "";
}

}  // namespace

ReplayedMachine::ReplayedMachine(const MachineShape& shape, SampledProcess model)
    : LiveHost(KernelSpace(kernel_file), std::nullopt),
      shape_(shape),
      layout_{second / samples_per_second},
      flow_{samples_per_second, shape.stacks ? default_stack_size : 0, shape.cpus},
      stacks_(flow_.budget()),
      moments_(std::move(model.moments)),
      mappings_(std::move(model.mappings)),
      programs_(std::max(1U, shape.images / static_cast<std::uint32_t>(mappings_.size()))),
      last_pid_(first_pid + shape.tasks),
      random_(shape.tasks) {
    std::size_t ring_size = std::size_t{1} << 20U;
    if (shape.stacks) {
        layout_.stack = {flow_.window, true, PERF_MAX_STACK_DEPTH};
        ring_size = flow_.ring_size();
        samples_per_pass_ = ring_size / 8 / flow_.window;
    }
    for (std::uint32_t cpu = 0; cpu < shape.cpus; ++cpu) {
        cpus_.push_back({{0, static_cast<std::uint16_t>(cpu), PeriodDraw(layout_.period, cpu)},
                         std::string(ring_size, '\0')});
    }
    for (std::uint32_t task = 0; task < shape.tasks; ++task) {
        progress_.push_back(random_());
    }
}

std::vector<std::uint32_t> ReplayedMachine::pids() const {
    std::vector<std::uint32_t> pids(shape_.tasks);
    std::iota(pids.begin(), pids.end(), first_pid);
    return pids;
}

std::size_t ReplayedMachine::mean_stack_size() const {
    std::size_t bytes = 0;
    for (const Moment& moment : moments_) {
        bytes += moment.stack.size();
    }
    return bytes / moments_.size();
}

std::optional<ProcessSnapshot> ReplayedMachine::read_process(std::uint32_t pid) {
    ProcessSnapshot process{
        .pid = pid, .threads = {{pid, "replay"}}, .mappings = mappings_, .time = record_clock_now()};
    for (CodeMapped& mapping : process.mappings) {
        mapping.task = {pid, pid};
        mapping.path = respell(mapping.path, pid % programs_);
    }
    process.executable = process.mappings.front().path;
    return process;
}

void ReplayedMachine::Cpu::put(std::string_view bytes) {
    const std::size_t start = head % memory.size();
    const std::size_t before_end = bytes.copy(&memory[start], memory.size() - start);
    bytes.substr(before_end).copy(memory.data(), memory.size());
    head += bytes.size();
}

void ReplayedMachine::write_sample(Cpu& cpu, Nanoseconds time) {
    constexpr unsigned samples_per_turn = 16;
    constexpr unsigned kernel_depth = 8;
    if (random_() % samples_per_turn == 0) {
        cpu.task = static_cast<std::uint32_t>(random_() % shape_.tasks);
    }
    const std::size_t index = progress_[cpu.task]++ % moments_.size();
    const Moment& moment = moments_[index];
    const bool in_kernel = index % 10 == 0;
    const std::uint64_t address = in_kernel ? kernel_text + index * 977 % (kernel_end - kernel_text)
                                            : moment.registers[reg::program_counter];
    const std::uint64_t chain = in_kernel ? kernel_depth + 1 : 0;
    const std::uint64_t size =
        5 * word + (shape_.stacks ? (4 + chain + moment.registers.size()) * word + flow_.window : 0);
    const std::uint64_t pid = first_pid + cpu.task;

    cpu.put(std::bit_cast<std::uint64_t>(perf_event_header{
        PERF_RECORD_SAMPLE,
        static_cast<std::uint16_t>(in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
        static_cast<std::uint16_t>(size)}));
    cpu.put(address);
    cpu.put(pid << 32U | pid);
    cpu.put(time);
    if (shape_.stacks) {
        cpu.put(chain);
        if (in_kernel) {
            cpu.put(PERF_CONTEXT_KERNEL);
            cpu.put(address);
            for (unsigned level = kernel_depth - 2; level != 0; --level) {
                cpu.put(kernel_text + (index % (std::size_t{1} << level) * kernel_depth + level) * 64);
            }
            cpu.put(kernel_entry + 64);
        }
        cpu.put(PERF_SAMPLE_REGS_ABI_64);
        for (const unsigned number :
             {0U, 3U, 2U, 1U, 4U, 5U, 6U, 7U, 16U, 8U, 9U, 10U, 11U, 12U, 13U, 14U, 15U}) {  // Perf's order.
            cpu.put(moment.registers.at(number));
        }
        cpu.put(flow_.window);
        cpu.put(moment.stack);
        cpu.head += flow_.window - moment.stack.size();
        cpu.put(moment.stack.size());
    }
    cpu.put(CgroupId{1});
}

void ReplayedMachine::run(Nanoseconds from, Nanoseconds until) {
    const Nanoseconds step = std::max<Nanoseconds>(1, (until - from) / samples_per_pass_);
    for (Cpu& cpu : cpus_) {
        const Nanoseconds first = from + random_() % step;
        for (std::uint64_t sample = 0; sample < samples_per_pass_; ++sample) {
            write_sample(cpu, std::min(until, first + sample * step));
        }
        // A short-lived child, ten times a second.
        if (random_() % (samples_per_second / 10) < samples_per_pass_) {
            const TaskRef creator{first_pid + cpu.task, first_pid + cpu.task};
            ++last_pid_;
            const TaskRef child{last_pid_, last_pid_};
            changes_.push_back(
                {first + random_() % samples_per_pass_ * step, TaskCreated{creator, child, 0}});
            changes_.push_back({changes_.back().time + step, TaskExited{child}});
        }
    }
}

void ReplayedMachine::read(RecordBatch& batch) {
    const bool is_time_to_redraw =
        ++passes_ * samples_per_pass_ % (samples_per_second / 10) < samples_per_pass_;
    for (Cpu& cpu : cpus_) {
        RingReader<perf_event_header>(&cpu.head, &cpu.tail, cpu.memory)
            .drain([&](const perf_event_header&, std::string_view record) {
                decode_perf_sample(record, layout_, cpu.origin, stacks_, batch);
            });
        if (cpu.origin.draw && is_time_to_redraw) {
            cpu.origin.draw->took_effect(cpu.origin.draw->draw(), batch.read_at);
        }
    }
    std::swap(batch.changes, changes_);
}

}  // namespace op::bench
