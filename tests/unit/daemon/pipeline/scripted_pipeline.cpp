#include "tests/unit/daemon/pipeline/scripted_pipeline.h"

#include "libop/base/text.h"

#include <fmt/format.h>

namespace op::test {
namespace {

CodeMapped mapping_of(TaskRef task, const std::string& path, std::uint64_t address) {
    return {.task = task, .start = {address}, .end = {address + 0x1000}, .inode = UINT64_MAX, .path = path};
}

KernelSpace tiny_kernel() {
    return KernelSpace([](std::string_view file) {
        return file == "kallsyms"
                   ? "ffffffff81000000 T work\nffffffff81000f00 T intel_idle\nffffffff81001000 T _etext\n"
                   : "";
    });
}

}  // namespace

ScriptedHost::ScriptedHost() : LiveHost(tiny_kernel(), std::nullopt) {}

std::optional<ProcessSnapshot> ScriptedHost::read_process(std::uint32_t pid) {
    ++process_reads;
    std::optional<ProcessSnapshot> snapshot;
    if (processes.contains(pid)) {
        snapshot.emplace(processes[pid]).time = now;
    }
    return snapshot;
}

ProcessSnapshot ScriptedHost::read_mappings(TaskRef task) {
    return read_process(task.pid).value_or(ProcessSnapshot{});
}

ScriptedPipeline::ScriptedPipeline(TrackerOptions options, std::uint32_t stack_depth)
    : pipeline_({.tracker = std::move(options), .stack_depth = stack_depth}, host_) {
    show_in_proc(1, 0, "/bin/sh");
    pipeline_.tracker().adopt({1});
    pipeline_.begin_recording(host_.now);
    pipeline_.tracker().set_profiling(true);
}

void ScriptedPipeline::show_in_proc(std::uint32_t pid, std::uint32_t parent, const std::string& program) {
    host_.processes[pid] = {.pid = pid,
                            .parent_pid = parent,
                            .executable = program,
                            .threads = {{pid, std::string(base_name(program))}},
                            .mappings = {mapping_of({pid, pid}, program, code_address)}};
}

void ScriptedPipeline::add(decltype(Change::what) change) {
    batch_.changes.push_back({host_.now += microsecond, std::move(change)});
}

void ScriptedPipeline::create(TaskRef creator, TaskRef task, std::uint64_t flags) {
    add(TaskCreated{creator, task, flags});
}

void ScriptedPipeline::map(TaskRef task, const std::string& path, std::uint64_t address) {
    add(mapping_of(task, path, address));
}

void ScriptedPipeline::exec(std::uint32_t pid, const std::string& program, std::uint32_t old_tid) {
    const std::string comm(base_name(program));
    add(ExecBegan{pid, comm});
    map({pid, pid}, program);
    add(ExecFinished{.pid = pid, .old_tid = old_tid, .comm = comm});
}

void ScriptedPipeline::exit(TaskRef task, std::uint32_t wait_status) {
    add(TaskExited{task, 0, wait_status});
}

void ScriptedPipeline::sample(TaskRef task, std::uint64_t address, const StackCopy* stack) {
    batch_.samples.push_back({.time = host_.now += microsecond,
                              .address = {address},
                              .weight = 1,
                              .task = task,
                              .mode = address >= kernel_address ? CpuMode::kernel : CpuMode::user,
                              .stack = stack});
}

void ScriptedPipeline::run() {
    // As from several CPUs' rings, in no helpful order.
    std::ranges::reverse(batch_.changes);
    std::ranges::reverse(batch_.samples);
    pipeline_.accept(batch_);
    pipeline_.advance(host_.now);
    windows_.push_back(pipeline_.end_window());
}

std::string ScriptedPipeline::journal() {
    run();
    std::map<TaskId, std::string> lines;
    for (const WindowOutput& harvest : windows_) {
        for (const TaskStart& start : harvest.journal.starts) {
            lines[start.id] = fmt::format("{} {} by {} in {}{}", number_of(start.id),
                                          task_kind_name(start.kind), number_of(start.creator),
                                          number_of(start.process), start.inferred ? " inferred" : "");
        }
        for (const TaskExec& exec : harvest.journal.execs) {
            lines[exec.task] += fmt::format(", exec {}{}", exec.comm, exec.detached ? " detached" : "");
        }
        for (const TaskExit& exit : harvest.journal.exits) {
            lines[exit.task] +=
                fmt::format(", exit{}{}", exit.wait_status ? fmt::format(" {}", *exit.wait_status) : "",
                            exit.inferred ? " inferred" : "");
        }
    }
    std::string text;
    for (const auto& [id, line] : lines) {
        text += line + "\n";
    }
    return text;
}

std::string ScriptedPipeline::samples() {
    run();
    std::map<ContextId, Context> contexts;
    std::map<ImageId, ImageInfo> images;
    std::map<std::string, std::uint64_t> counts;
    for (const WindowOutput& harvest : windows_) {
        for (const Context& context : harvest.tables.contexts) {
            contexts[context.id] = context;
        }
        for (const ImageInfo& image : harvest.tables.images) {
            images[image.id] = image;
        }
        for (const SampleFileBlocks& file : harvest.samples) {
            for (const SampleBlock& block : file.blocks) {
                for (const SampleRow& row : block.rows) {
                    const Context& context = contexts[row.context];
                    counts[fmt::format("{} {} {} {}", number_of(context.task), context.comm,
                                       context.executable, images[block.image].path)] += row.samples;
                }
            }
        }
    }
    std::string text;
    for (const auto& [row, count] : counts) {
        text += fmt::format("{} {}\n", row, count);
    }
    return text;
}

std::string ScriptedPipeline::counters() {
    run();
    Counters total;
    for (const WindowOutput& harvest : windows_) {
        total += harvest.counters;
    }
    std::string text;
    for (const NamedCount& counter : total.named()) {
        text += fmt::format("{} {}\n", counter.name, counter.count);
    }
    return text;
}

}  // namespace op::test
