#include "daemon/output/session_output.h"

#include "libop/base/error.h"
#include "libop/session/window_sum.h"

#include <bit>

namespace op {
namespace {

template <class Entry>
std::uint32_t last_id(const std::vector<Entry>& entries) {
    return entries.empty() ? 0 : number_of(entries.back().id);
}

}  // namespace

SessionOutput::SessionOutput(const std::shared_ptr<BlockSink>& sink, const Recording& recording)
    : writer_(sink, recording), totals_{StoredRecording(recording)} {
    reserve_space();
}

void SessionOutput::reserve_space() {
    // After a failure it asks for more, to learn whether the disk has room again.
    const std::uint64_t bytes = failures_in_a_row_ == 0 ? 8 << 10 : 32 << 10;
    attempt([&] { writer_.reserve_space_for_accounts(bytes); });
}

void SessionOutput::switch_to(SessionWriter writer) {
    writer_ = std::move(writer);
    reserve_space();
}

bool SessionOutput::attempt(const std::function<void()>& action) {
    try {
        action();
        return true;
    } catch (const Error& error) {
        totals_.write_error = error.what();
        totals_.write_cure = error.cure();
        return false;
    }
}

void SessionOutput::write(WindowOutput output, Window window) {
    constexpr std::size_t max_warnings = 64;
    for (Warning& warning : output.warnings) {
        if (totals_.warnings.size() < max_warnings &&
            std::ranges::find(totals_.warnings, warning) == totals_.warnings.end()) {
            totals_.warnings.push_back(warning);
            unwritten_.add(std::move(warning));
        }
    }
    highest_id_ = std::max({highest_id_, last_id(output.journal.starts), last_id(output.tables.images),
                            last_id(output.tables.contexts), last_id(output.tables.frames),
                            last_id(output.tables.causes)});
    unwritten_.add(std::move(output.journal), std::move(output.tables));
    output.counters += std::exchange(dropped_counts_, {});

    totals_.write_error.clear();
    // Eight windows use little of the reserved space, and an idle daemon should make few system calls.
    constexpr std::uint64_t reserve_interval = 8;
    if (++window_count_ % reserve_interval == 0 || failures_in_a_row_ != 0) {
        reserve_space();
    }
    const bool described = attempt([this] { unwritten_.write_to(writer_); });
    std::uint64_t stored_samples = 0;
    const std::uint64_t unstored_before = totals_.unstored_samples;
    for (SampleFileBlocks& file : output.samples) {
        for (SampleBlock& block : file.blocks) {
            if (block.window_length == 0) {
                block.window_start = window.start;
                block.window_length = window.length;
            }
        }
        const bool stored = described && attempt([&] { writer_.write_samples(file.file_name, file.blocks); });
        for (const SampleBlock& block : file.blocks) {
            (stored ? stored_samples : totals_.unstored_samples) += block.samples();
            if (stored) {
                totals_.recording.add(block);
            }
        }
    }
    if (totals_.unstored_samples != unstored_before) {
        totals_.unstored_cause = totals_.write_error;
    }
    output.counters.add(Counter::lost_write_failed, totals_.unstored_samples - unstored_before);
    window.counters = output.counters.named();
    window.stored_samples = stored_samples;
    add_window(std::move(window));

    // While writes fail, the reserved space has to last, so windows are merged and written ever less often.
    failures_in_a_row_ = totals_.write_error.empty() ? 0 : failures_in_a_row_ + 1;
    if (std::popcount(failures_in_a_row_) <= 1) {
        write_windows();
    }
}

void SessionOutput::add_window(Window window) {
    if (window.sampling_time == 0 && window.counters.empty() && window.stored_samples == 0) {
        return;
    }
    totals_.recording.add(window);
    totals_.recording.windows.clear();  // Only the sums are wanted, and a daemon runs for weeks.
    if (unwritten_window_) {
        extend(*unwritten_window_, window);
    } else {
        unwritten_window_ = std::move(window);
    }
}

void SessionOutput::write_windows() {
    if (unwritten_window_ && attempt([this, &window = *unwritten_window_] { writer_.write(window); })) {
        unwritten_window_.reset();
    }
}

void SessionOutput::shed(const RememberedTasks& remembered) {
    dropped_counts_.add(Counter::lost_task_records, unwritten_.shed(remembered));
}

void SessionOutput::finish(Nanoseconds time) {
    if (totals_.unstored_samples == 0) {  // Then only what fails from here on is a loss.
        totals_.write_error.clear();
    }
    if (!attempt([this] { unwritten_.write_to(writer_); })) {
        dropped_counts_.add(Counter::lost_task_records, unwritten_.task_records());
    }
    add_window({.start = time, .counters = dropped_counts_.named(), .stored_samples = 0});
    write_windows();
    // Without the last window, an end marker would wrongly say that the counts are complete.
    if (!unwritten_window_) {
        attempt([&] { writer_.finish(time); });
    }
}

}  // namespace op
