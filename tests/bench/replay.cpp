// Times the recorder's pipeline alone: from perf's records in rings to encoded blocks.
#include "daemon/output/session_output.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/cli/command_line.h"
#include "libop/events/machine.h"
#include "tests/bench/replay_machine.h"

#include <fmt/format.h>
#include <malloc.h>

#include <fstream>

namespace op::bench {
namespace {

class CountingSink : public BlockSink {
public:
    std::uint64_t append(const std::string& /*file_name*/, std::string_view blocks) override {
        return bytes += blocks.size();
    }

    std::uint64_t bytes = 0;
};

/// In bytes, from a line of /proc/self/status.
std::uint64_t memory_figure(std::string_view label) {
    const std::string status = read_file("/proc/self/status").value_or("");
    std::string_view rest = std::string_view(status).substr(status.find(label) + label.size());
    return parse_number(take_word(rest)).value_or(0) * 1024;
}

void forget_peak_memory() {
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << "5";
}

struct Outcome {
    std::uint64_t samples = 0;
    std::uint64_t rows = 0;
    Nanoseconds cpu_time = 0;
    Nanoseconds counting_time = 0;  ///< Elapsed, without reading the rings, which a recorder does meanwhile.
    Counters counters;
};

/// Records are stamped by the real clock, which the pipeline reads too. Windows go by the number of samples.
Outcome replay(ReplayedMachine& machine, const MachineShape& shape, std::uint64_t samples, unsigned threads,
               SessionOutput& output) {
    Pipeline pipeline({.tracker = {.has_task_details = true},
                       .stack_depth = shape.stacks ? whole_stacks : 0,
                       .unwinding_threads = threads},
                      machine);
    pipeline.tracker().adopt(machine.pids());
    Nanoseconds last_pass = record_clock_now();
    pipeline.begin_recording(last_pass);
    pipeline.tracker().set_profiling(true);

    const std::uint64_t per_pass = machine.samples_per_pass();
    const std::uint64_t passes = (samples - 1) / (per_pass * shape.cpus) + 1;
    const std::uint64_t passes_per_window = ReplayedMachine::samples_per_second / per_pass;
    const std::uint64_t held_back = ReplayedMachine::samples_per_second / 50;
    std::deque<Nanoseconds> marks;  // The time of each of a CPU's samples that are still held back.
    Outcome outcome;
    RecordBatch batch;
    for (std::uint64_t pass = 1; pass <= passes; ++pass) {
        const Nanoseconds now = record_clock_now();
        machine.run(last_pass, now);
        for (std::uint64_t sample = 1; sample <= per_pass; ++sample) {
            marks.push_back(last_pass + (now - last_pass) * sample / per_pass);
        }
        while (marks.size() > (pass == passes ? 1 : held_back)) {
            marks.pop_front();
        }
        last_pass = now;

        const Nanoseconds began = read_clock(CLOCK_PROCESS_CPUTIME_ID);
        batch.clear();
        batch.read_at = now;
        machine.read(batch);
        const Nanoseconds read_at = monotonic_now();
        pipeline.accept(batch);
        pipeline.advance(marks.front());
        std::ignore = pipeline.take_images_to_keep();
        if (pass % passes_per_window == 0 || pass == passes) {
            WindowOutput harvest = pipeline.end_window();
            outcome.counters += harvest.counters;
            for (const SampleFileBlocks& file : harvest.samples) {
                for (const SampleBlock& block : file.blocks) {
                    outcome.samples += block.samples();
                    outcome.rows += block.rows.size();
                }
            }
            output.write(std::move(harvest), {.start = (pass - 1) / passes_per_window * second,
                                              .length = second,
                                              .sampling_time = second});
        }
        outcome.counting_time += monotonic_now() - read_at;
        outcome.cpu_time += read_clock(CLOCK_PROCESS_CPUTIME_ID) - began;
    }
    return outcome;
}

int run(const Arguments& arguments) {
    MachineShape shape;
    std::optional<std::uint32_t> samples;
    unsigned threads = 1;
    const auto number = [](const char* name, const char* help, auto& value, std::uint32_t most) {
        return Option{
            name, 0, "N", help, [=, &value](const std::string& text) {
                value = static_cast<std::uint32_t>(number_argument(fmt::format("--{}", name), text, 1, most));
            }};
    };
    const Command command{
        .synopsis = "[OPTION...] COMMAND [ARGUMENT...]",
        .summary =
            "Samples COMMAND, and replays that as the records of a busy machine at 4 kHz through the "
            "recorder's pipeline. "
            "peak_rss is the bytes that the pipeline added to those of the rings and the load.",
        .options = {{"stacks", 0, "", "with whole stacks", set_flag(shape.stacks)},
                    number("cpus", "rings (default 8)", shape.cpus, 1024),
                    number("threads", "that unwind (default 1)", threads, 64),
                    number("tasks", "processes that take turns (default 100)", shape.tasks, 1'000'000),
                    number("images", "about how many they map in all (default 20)", shape.images, 100'000),
                    number("samples", "at least so many (default 5000000; with --stacks 400000)", samples,
                           UINT32_MAX)},
        .options_end_at_operand = true};
    const std::optional<Arguments> model = parse_command_line(command, arguments);
    if (!model) {
        return 0;
    }
    if (model->empty()) {
        throw Error("no command was given", "Name one whose samples are to be replayed.");
    }
    raise_open_file_limit();
    ReplayedMachine machine(shape, sample_command(*model, shape.stacks));
    forget_peak_memory();
    const std::uint64_t rss_of_machine = memory_figure("VmRSS:");
    const auto sink = std::make_shared<CountingSink>();
    SessionOutput output(sink, {.events = {{.name = "cpu-clock", .unit = "ns"}}});
    const Outcome outcome =
        replay(machine, shape, samples.value_or(shape.stacks ? 400'000 : 5'000'000), threads, output);

    std::vector<std::string> counters;
    for (const NamedCount& counter : outcome.counters.named()) {
        counters.push_back(fmt::format(R"("{}": {})", counter.name, counter.count));
    }
    fmt::print(R"({{"samples": {}, "cpu_seconds": {:.4f}, "peak_rss": {}, "rows": {}, "bytes": {}, )"
               R"("counting_seconds": {:.4f}, "stack_size": {}, "counters": {{{}}}}})"
               "\n",
               outcome.samples, static_cast<double>(outcome.cpu_time) / second,
               memory_figure("VmHWM:") - rss_of_machine, outcome.rows, sink->bytes,
               static_cast<double>(outcome.counting_time) / second, machine.mean_stack_size(),
               join(counters, ", "));
    return 0;
}

}  // namespace
}  // namespace op::bench

int main(int argc, char** argv) {
    return op::run_tool("replay", argc, argv, op::bench::run);
}
