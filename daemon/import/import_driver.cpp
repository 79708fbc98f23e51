#include "daemon/import/import_driver.h"

#include "daemon/import/recorded_kernel.h"
#include "libop/base/error.h"

#include <fmt/format.h>

namespace op {
namespace {

constexpr std::size_t max_batch_size = 512;

/// Each window has a cost, and a file may claim any length of time.
constexpr std::uint64_t max_windows = 16384;

PipelineOptions options_for(const Recording& recording) {
    // With the whole machine as its scope, the tracker takes every task that perf did.
    return {.tracker = {.per_task = recording.per_task, .is_imported = true},
            .by_cpu = recording.separation.cpu,
            .stack_depth = recording.stack_depth,
            .timing_event = recording.events.size()};
}

}  // namespace

ImportDriver::ImportDriver(const PerfFile& file, const Survey& survey, const ImportPlan& plan,
                           const RecordedMachine& machine, const ResourceGuard& guard, RecordedHost& host,
                           ImportKeeper& keeper, const std::shared_ptr<BlockSink>& sink)
    : plan_(&plan),
      machine_(&machine),
      guard_(&guard),
      host_(&host),
      keeper_(&keeper),
      pipeline_(options_for(plan.recording), host),
      output_(sink, plan.recording),
      throttles_(file.header.events),
      has_throttling_(survey.has_throttling),
      totals_(plan.recording.events.size()),
      warnings_(plan.warnings),
      window_length_(second * (1 + (survey.last - survey.first) / second / max_windows)) {
    for (const std::uint32_t pid : survey.existing.pids()) {
        guard.check();
        pipeline_.tracker().adopt({pid});
    }
    pipeline_.begin_recording(RecordedMachine::origin);
    pipeline_.tracker().set_profiling(true);
}

void ImportDriver::add(Nanoseconds recorded_time, ReplayedRecord record) {
    const Nanoseconds time = std::max(now_, machine_->pipeline_time(recorded_time));
    if (time - window_start_ >= window_length_) {
        flush();
        store_window(std::max(window_start_ + window_length_, now_));
    }
    if (time - window_start_ >= window_length_) {  // One window does for a time without records.
        store_window(time - (time - window_start_) % window_length_);
    }
    now_ = time;
    std::visit([this](auto& what) { on(std::move(what)); }, record);
}

void ImportDriver::on(ReplayedSample replayed) {
    const std::optional<std::uint8_t> event = plan_->events[replayed.event];
    if (!event) {  // The file has changed since the survey.
        batch_.counters.add(Counter::lost_damaged);
        return;
    }
    last_sample_ = replayed.sample.time = now_;
    replayed.sample.event = *event;
    if (has_throttling_) {
        throttles_.note_sample(replayed.event, replayed.sample);
    }
    batch_.samples.push_back(replayed.sample);
    stacks_.push_back(std::move(replayed.stack));
    if (batch_.samples.size() >= max_batch_size) {
        flush();
    }
}

void ImportDriver::on(Change change) {
    now_ += last_sample_ == now_ ? 1 : 0;  // At equal times the pipeline would put the change first.
    change.time = now_;
    if (const auto* created = std::get_if<TaskCreated>(&change.what)) {
        const LiveTask* creator = pipeline_.tracker().find_task(created->creator.tid);
        largest_space_ =
            std::max(largest_space_, creator != nullptr ? creator->process->space->mappings().size() : 0);
    }
    batch_.changes.push_back(std::move(change));
    // Each fork copies its parent's mappings, and the guard must be asked before that has gone far.
    constexpr std::size_t max_copied = std::size_t{1} << 19U;
    if (batch_.changes.size() * (largest_space_ + max_batch_size) >= max_copied) {
        flush();
    }
}

void ImportDriver::on(const KernelSymbol& symbol) {
    if (!batch_.samples.empty()) {
        flush();
    }
    apply(symbol, host_->kernel());
    guard_->check();
}

void ImportDriver::on(const Throttling& throttling) {
    const Nanoseconds duration = throttles_.add(now_, throttling, batch_.counters);
    if (const std::optional<std::uint8_t> event = plan_->events[throttling.event]) {
        totals_[*event].throttled += duration;
    }
}

void ImportDriver::flush() {
    pipeline_.accept(batch_);
    pipeline_.advance(now_);
    batch_.clear();
    stacks_.clear();
    largest_space_ = 0;
    for (KeepRequest& request : pipeline_.take_images_to_keep()) {
        keeper_->add(std::move(request));
    }
    guard_->check();
}

void ImportDriver::check_writes() const {
    if (const RecordingTotals& totals = output_.totals(); !totals.write_error.empty()) {
        throw Error(totals.write_error, totals.write_cure);
    }
}

void ImportDriver::store_window(Nanoseconds end, std::vector<ImageContent> contents) {
    WindowOutput output = pipeline_.end_window();
    output.tables.contents = std::move(contents);
    std::ranges::move(std::exchange(warnings_, {}), std::back_inserter(output.warnings));
    std::ranges::move(host_->take_warnings(), std::back_inserter(output.warnings));
    for (ImageInfo& image : output.tables.images) {
        if (!image.hint.empty()) {  // The recorder's advice is about its own options.
            image.hint = fmt::format(
                "{} is shown without the functions that it interprets, which perf does not "
                "record; 'operf -g' does",
                image.path);
        }
    }
    const Nanoseconds start = std::exchange(window_start_, end);
    output_.write(std::move(output),
                  {.start = start - RecordedMachine::origin,
                   .length = end - start,
                   .start_wall_time = machine_->wall_time(start),
                   .sampling_time = end - start,
                   .events = std::exchange(totals_, std::vector<EventTotal>(totals_.size()))});
    check_writes();
}

RecordingTotals ImportDriver::finish(const Counters& counters) {
    batch_.counters += counters;
    std::ranges::move(throttles_.warnings(), std::back_inserter(warnings_));
    flush();
    store_window(now_ + 1, keeper_->finish());
    output_.finish(window_start_ - RecordedMachine::origin);
    check_writes();
    return output_.totals();
}

}  // namespace op
