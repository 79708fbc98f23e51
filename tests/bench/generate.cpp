// Writes a session of any size, to time reports on. generate_load.h says what is in it.
#include "daemon/retain/generation_swap.h"
#include "libop/base/content_hash.h"
#include "libop/base/file_io.h"
#include "libop/cli/command_line.h"
#include "libop/format/layout.h"
#include "libop/images/disk_use.h"
#include "tests/bench/generate_images.h"
#include "tests/bench/generate_load.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace op {
namespace {

constexpr std::uint64_t default_samples_a_second = 32'000;  // Eight busy CPUs.

Recording recording_of(const LoadShape& shape) {
    const std::uint64_t busy_cpus = shape.samples / shape.seconds / shape.frequency;
    return {.version = OPKIN_VERSION,
            .host = shape.host != 0 ? fmt::format("host{}", shape.host) : "generated",
            .boot_id = "generated",
            .cpu_model = "generated",
            .cpu_count = static_cast<std::uint32_t>(busy_cpus + 1),
            .start_wall_time =
                (shape.start != 0 ? shape.start : wall_clock_now() / second - shape.seconds) * second,
            .driver = "perf",
            .sample_source = "timer",
            .task_source = "bpf",
            .events{{"cpu-clock", "CPU time in nanoseconds", "ns", shape.period(), 0, true, true}},
            .separation{.library = true, .kernel = true},
            .stack_depth = shape.stacks ? 1024U : 0U};
}

TablesPage keep_images(const MadeUpLoad& load, std::uint32_t count, const Directory& store) {
    TablesPage page;
    for (std::uint32_t i = 0; i < count; ++i) {
        const std::string content = made_up_image(i, load.functions_in(i));
        const std::string hash = content_hash(content);
        write_all(store.open_file(hash, O_WRONLY | O_CREAT | O_TRUNC).get(), content, store.path_of(hash));
        page.images.push_back({.id = ImageId{i + 1},
                               .kind = ImageKind::file,
                               .path = load.path_of(i),
                               .stamp{.device = 1, .inode = i + 1, .size = content.size()}});
        page.contents.push_back({.image = ImageId{i + 1}, .hash = hash, .kept = true});
    }
    return page;
}

/// Returns the number of rows. The files are those of a recorder, but written in larger pieces.
std::uint64_t write_load(const LoadShape& shape, const Recording& recording, const Directory& root,
                         SessionWriter& writer) {
    MadeUpLoad load(shape);
    const TablesPage images = keep_images(load, shape.images, root.make_directory(layout::images));
    writer.write(images);
    std::vector<std::string> unwritten(shape.images);
    std::uint64_t rows = 0;
    for (std::uint32_t i = 0; i < shape.seconds; ++i) {
        const MadeUpSecond& made = load.next_second();
        if (made.journal.size() != 0) {
            writer.write(made.journal);
        }
        if (made.tables.size() != 0) {
            writer.write(made.tables);
        }
        const Nanoseconds start = i * second;
        std::uint64_t samples = 0;
        for (std::uint32_t image = 0; image < shape.images; ++image) {
            const SampleBlock block{ImageId{image + 1}, 0, start, second, made.rows[image]};
            rows += block.rows.size();
            samples += block.samples();
            std::string& blocks = unwritten[image];
            blocks += encode_sample_blocks({&block, 1}, writer.number());
            if (blocks.size() > (i + 1 == shape.seconds ? 0 : 64U << 10U)) {
                writer.append(sample_file_name(images.images[image]), std::exchange(blocks, {}));
            }
        }
        const Nanoseconds time = samples * shape.period();
        writer.write(Window{start,
                            second,
                            recording.start_wall_time + start,
                            second,
                            {{time, time}},
                            CpuTime{time},
                            {},
                            samples});
    }
    return rows;
}

void write_session(const std::string& path, const LoadShape& shape, bool compacts, Nanoseconds later) {
    const Directory root = Directory::create(path);
    const Directory sessions = root.make_directory(layout::sessions);
    if (sessions.contains(layout::current_session)) {
        throw Error(path + " has a session already", "Remove it, or name another folder.");
    }
    const Recording recording = recording_of(shape);
    const auto folder = std::make_shared<SessionFolder>(sessions.make_directory(layout::current_session));
    SessionWriter writer(folder, recording);
    const std::uint64_t rows = write_load(shape, recording, root, writer);
    const Nanoseconds end = shape.seconds * second;
    if (compacts) {
        const CompactionRequest request{
            .files = files_in(folder->folder()), .recording = writer.number(), .elapsed = end + later};
        ImagesOfOthers others;
        if (Compacted result = compact(root, request, others); result.generation) {
            swap_generations(sessions, folder->folder(), request.files, *result.generation);
            writer = std::move(result.generation->writer);
            remove_spare_generation(sessions);
        }
    }
    writer.finish(end);
    fmt::print(R"({{"samples": {}, "rows": {}, "tasks": {}, "images": {}, "seconds": {}}})"
               "\n",
               shape.samples, rows, shape.tasks, shape.images, shape.seconds);
}

double samples_per_row_argument(const std::string& text) {
    double value = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, value).ptr != end || std::clamp(value, 1.0, 1e6) != value) {
        throw Error(fmt::format("--samples-per-row cannot be '{}'", text),
                    "Give a number of 1 or more, such as 2.2.");
    }
    return value;
}

int run_generate(const Arguments& arguments) {
    LoadShape shape;
    bool compacts = false;
    std::uint32_t later = 0;
    const auto number = [](const std::string& name, auto& value, std::uint64_t most,
                           const std::string& help) {
        return Option{name, 0, "N", help, [name, most, &value](const std::string& text) {
                          value = static_cast<std::remove_reference_t<decltype(value)>>(
                              number_argument("--" + name, text, 1, most));
                      }};
    };
    const Command command{
        .synopsis = "DIR [OPTION...]",
        .summary = "Writes a session of a steady, made-up load, to time reports on.",
        .options{
            number("samples", shape.samples, 100'000'000'000, "in all (default 10000000)"),
            number("tasks", shape.tasks, 100'000'000, "in all (default 10000)"),
            number("images", shape.images, 100'000, "of half a megabyte on average (default 100)"),
            number("seconds", shape.seconds, 100'000'000,
                   "its length (default: what eight CPUs need at 4 kHz)"),
            {"samples-per-row", 0, "X", "how many samples of a task and second share a place (default 2.2)",
             [&](const std::string& text) { shape.samples_per_row = samples_per_row_argument(text); }},
            number("frequency", shape.frequency, 100'000, "of sampling (default 4000)"),
            number("start", shape.start, UINT32_MAX, "in seconds since 1970 (default: so that it ends now)"),
            number("service", shape.service, 1'000'000, "in a fleet: which programs it runs"),
            number("host", shape.host, 1'000'000, "in a fleet: which host it is"),
            {"stacks", 0, "", "with call stacks", set_flag(shape.stacks)},
            number("later", later, 100'000'000, "with --compact: do that so many seconds after its end"),
            {"compact", 0, "", "then compact it as the daemon would at its end", set_flag(compacts)}},
        .examples{"generate /tmp/large --samples=100000000 --tasks=100000 --images=1000"}};
    const std::optional<Arguments> operands = parse_command_line(command, arguments);
    if (!operands) {
        return 0;
    }
    if (operands->size() != 1) {
        throw Error("it needs one folder to write to", "Run 'generate DIR'.");
    }
    if (shape.seconds == 0) {
        shape.seconds = static_cast<std::uint32_t>((shape.samples - 1) / default_samples_a_second + 1);
    }
    write_session(operands->front(), shape, compacts, later * second);
    return 0;
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
    return op::run_tool("generate", argc, argv, op::run_generate);
}
