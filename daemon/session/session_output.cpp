#include "daemon/session/session_output.h"

#include "libop/base/error.h"

namespace op {
namespace {

template <class Queue>
void write_queue(SessionWriter& writer, Queue& queue) {
    for (; !queue.empty(); queue.pop_front()) {
        writer.write(queue.front());
    }
}

}  // namespace

void SessionOutput::hold(Harvest& harvest) {
    constexpr std::size_t most_warnings = 64;
    for (Warning& warning : harvest.warnings) {
        if (totals_.warnings.size() < most_warnings &&
            std::ranges::find(totals_.warnings, warning) == totals_.warnings.end()) {
            totals_.warnings.push_back(warning);
            warnings_.push_back(std::move(warning));
        }
    }
    if (harvest.journal.size() != 0) {
        journal_.push_back(std::move(harvest.journal));
    }
    if (harvest.tables.size() != 0) {
        tables_.push_back(std::move(harvest.tables));
    }
}

void SessionOutput::write(Harvest harvest, const Window& window) {
    hold(harvest);
    totals_.write_error.clear();
    const auto attempt = [this](const auto& action) {
        try {
            action();
            return true;
        } catch (const Error& error) {
            totals_.write_error = error.what();
            return false;
        }
    };
    const bool described = attempt([this] { write_descriptions(); });
    std::uint64_t stored_samples = 0;
    for (SampleFileBlocks& file : harvest.samples) {
        for (SampleBlock& block : file.blocks) {
            if (block.window_length == 0) {
                block.window_start = window.start;
                block.window_length = window.length;
            }
        }
        const bool stored = described && attempt([&] { writer_.write_samples(file.file_name, file.blocks); });
        for (const SampleBlock& block : file.blocks) {
            stored ? totals_.recording.add(block)
                   : harvest.counters.add(Counter::lost_write_failed, block.samples());
            stored_samples += stored ? block.samples() : 0;
        }
    }
    if (std::vector<NamedCount> counters = harvest.counters.named();
        window.sampling_time != 0 || !counters.empty() || stored_samples != 0) {
        windows_.emplace_back(window).counters = std::move(counters);
        windows_.back().stored_samples = stored_samples;
        totals_.recording.add(windows_.back());
    }
    attempt([this] { write_queue(writer_, windows_); });
}

void SessionOutput::write_descriptions() {
    write_queue(writer_, warnings_);
    write_queue(writer_, journal_);
    write_queue(writer_, tables_);
}

void SessionOutput::finish(Nanoseconds time) {
    write_descriptions();
    write_queue(writer_, windows_);
    writer_.finish(time);
}

}  // namespace op
