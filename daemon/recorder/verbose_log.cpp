#include "daemon/recorder/verbose_log.h"

#include "libop/base/text.h"
#include "libop/base/tool.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {

void VerboseLog::write_line(std::string_view topic, std::string_view message) const {
    if (std::ranges::find(topics_, topic) != topics_.end()) {
        notice(fmt::format("[{}] {}", topic, printable(message)));
    }
}

void VerboseLog::write(const DriverInfo& driver) const {
    write_line("misc", fmt::format("the driver is {}, sampling by {}, with tasks from {}", driver.name,
                                   driver.sample_source, driver.task_source));
    for (const EventInfo& event : driver.events) {
        write_line("misc",
                   fmt::format("the event {} has a count of {} {}", event.name, event.count, event.unit));
    }
}

void VerboseLog::write_images(const TablesPage& tables) const {
    for (const ImageInfo& image : tables.images) {
        const std::string message = fmt::format("image {} is {}", number_of(image.id), image.path);
        write_line("sfile", message);
        write_line("convert", message);
        if (image.kind == ImageKind::kernel) {
            write_line("module", fmt::format("{} lies at {:#x}", image.path, image.load_address.value));
        }
    }
    for (const ImageContent& content : tables.contents) {
        write_line("convert",
                   fmt::format("image {}: {}", number_of(content.image),
                               content.problem.empty() ? "kept as " + content.hash : content.problem));
    }
}

void VerboseLog::write(const WindowOutput& output) const {
    if (topics_.empty()) {
        return;
    }
    write_images(output.tables);
    std::uint64_t samples = 0;
    for (const SampleFileBlocks& file : output.samples) {
        for (const SampleBlock& block : file.blocks) {
            write_line("sfile", fmt::format("{} samples of image {} go to {}", block.samples(),
                                            number_of(block.image), file.file_name));
            samples += block.samples();
        }
    }
    if (samples != 0) {
        const std::string message = fmt::format("{} samples in {} files", samples, output.samples.size());
        write_line("samples", message);
        write_line("record", message);
    }
    if (const JournalPage& journal = output.journal; journal.size() != 0) {
        write_line("misc", fmt::format("{} new tasks, {} execs, {} exits", journal.starts.size(),
                                       journal.execs.size(), journal.exits.size()));
    }
    if (!output.tables.frames.empty()) {
        write_line("arcs", fmt::format("{} new call sites", output.tables.frames.size()));
    }
    for (const NamedCount& counter : output.counters.named()) {
        const std::string message = fmt::format("{}: {}", counter.name, counter.count);
        const bool of_stacks =
            counter.name.starts_with("stacks.") || counter.name.starts_with(counter_group::truncated);
        write_line(of_stacks ? "arcs" : "samples", message);
        write_line("debug", message);
    }
}

}  // namespace op
