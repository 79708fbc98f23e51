#include "daemon/drivers/ring_pump.h"

#include "daemon/drivers/overflow_brake.h"
#include "libop/base/file_io.h"

#include <algorithm>

namespace op {
namespace {

/// The backlog grows while the pipeline is busy. This many take about 12 MB.
constexpr std::size_t default_backlog_samples = std::size_t{1} << 18U;

/// Most take 3 kB, and none more than 19.
constexpr std::size_t max_backlog_code = 4096;

/// Bounds the cost of a burst of forks, in which every record asks for a wake-up.
constexpr auto min_pass_interval = std::chrono::milliseconds(1);

/// Moves what fits, and returns how many did not. An empty backlog takes a whole pass, whatever its size.
template <class Record>
std::size_t move_records(std::vector<Record>& from, std::vector<Record>& to, std::size_t limit) {
    if (to.empty()) {
        to.swap(from);
        return 0;
    }
    const std::size_t count = std::min(from.size(), limit - std::min(limit, to.size()));
    std::move(from.begin(), from.begin() + static_cast<std::ptrdiff_t>(count), std::back_inserter(to));
    return from.size() - count;
}

}  // namespace

RingPump::RingPump(const CaptureOptions& options, const Target& target, const OpenDriver& open)
    : crowd_(options.stack_window() != 0),
      max_backlog_samples_(options.backlog_samples != 0 ? options.backlog_samples : default_backlog_samples),
      brake_(options.is_lossless() ? std::make_unique<OverflowBrake>(target) : nullptr),
      driver_(open(options, target, rings_)),
      uevent_seqnum_(open_regular_file("/sys/kernel/uevent_seqnum")) {
    if (brake_) {
        brake_->configure(driver_, max_backlog_samples_, max_backlog_changes_ / 4);
        max_backlog_samples_ += brake_->samples_in_flight();
        max_backlog_changes_ *= 2;
    }
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

RingPump::~RingPump() {
    if (const std::scoped_lock lock(driver_mutex_); brake_) {
        brake_->set_enabled(false);
    }
    thread_.request_stop();
    rings_.ring();
}

void RingPump::run(const std::stop_token& stop) {
    try {
        pump_until(stop);
    } catch (const std::exception&) {
        const std::scoped_lock lock(backlog_mutex_);
        failure_ = std::current_exception();
        ready_.ring();
    }
    crowd_.end_checks();
}

void RingPump::pump_until(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
        crowd_.check();
        std::unique_lock lock(driver_mutex_);
        read_rings();
        if (hardware_changed()) {
            audit_sources();
        }
        const bool had_changes = !pass_.changes.empty();
        move_to_backlog();
        const Nanoseconds timeout =
            brake_ ? std::min(pace_.pause(), brake_->max_pass_interval()) : pace_.pause();
        lock.unlock();
        if (had_changes) {
            std::this_thread::sleep_for(min_pass_interval);
        }
        rings_.wait(timeout);
    }
}

void RingPump::read_rings() {
    // Samples first: whatever a sample depends on happened before it, and so is read in the same pass.
    pass_began_ = monotonic_now();
    pass_.read_at = record_clock_now();
    driver_.sampler->read(pass_);
    if (driver_.waits) {
        driver_.waits->read(pass_);
    }
    for (const auto& source : driver_.change_sources) {
        source->read(pass_);
    }
}

bool RingPump::hardware_changed() {
    const std::string count = read_at(uevent_seqnum_.get(), 0, 32);
    return std::exchange(last_uevent_, count) != count;
}

void RingPump::audit_sources() {
    driver_.sampler->audit(pass_);
    if (driver_.waits) {
        driver_.waits->audit(pass_);
    }
    for (const auto& source : driver_.change_sources) {
        source->audit(pass_);
    }
}

void RingPump::move_to_backlog() {
    pace_.note_pass(pass_.read_at, pass_.samples.size(), !pass_.changes.empty());
    const std::scoped_lock lock(backlog_mutex_);
    if (brake_) {
        // Ignore age until the first take(): the caller may be waiting for its command to exec, and pausing
        // the command then would deadlock.
        const bool counts_age = was_taken_ && !backlog_.samples.empty();
        const Nanoseconds oldest =
            counts_age ? std::min(backlog_.samples.front().time, pass_.read_at) : pass_.read_at;
        brake_->note_pass(pass_began_,
                          {backlog_.samples.size(), backlog_.changes.size(), pass_.read_at - oldest},
                          pass_.counters);
    }
    backlog_.counters += pass_.counters;
    backlog_.counters.add(Counter::lost_backlog,
                          move_records(pass_.samples, backlog_.samples, max_backlog_samples_));
    for (const StackChunkRef& hold : pass_.stacks) {
        backlog_.hold(hold.chunk, hold.newest);
    }
    if (const std::size_t lost = move_records(pass_.changes, backlog_.changes, max_backlog_changes_);
        lost != 0) {
        backlog_.counters.add(Counter::lost_task_records, lost);
        backlog_.changes.push_back({backlog_.read_at, RecordsLost{record_clock_now()}});
    }
    backlog_.has_lost_python_code |=
        move_records(pass_.python_code, backlog_.python_code, max_backlog_code) != 0;
    backlog_.read_at = pass_.read_at;
    pass_.clear();
    ready_.ring();
}

void RingPump::take(RecordBatch& batch) {
    batch.clear();
    ready_.wait(0);
    const std::scoped_lock lock(backlog_mutex_);
    if (failure_) {
        std::rethrow_exception(failure_);
    }
    std::swap(batch, backlog_);
    backlog_.read_at = batch.read_at;
    was_taken_ = true;
}

void RingPump::set_sampling(bool on) {
    const std::scoped_lock lock(driver_mutex_);
    driver_.sampler->set_sampling(on);
    if (brake_) {
        brake_->set_enabled(on);
    }
    if (on) {
        pace_.expect_samples(record_clock_now());
        rings_.ring();  // The thread may be in its long idle wait.
    }
    const std::scoped_lock backlog_lock(backlog_mutex_);
    was_taken_ = false;
}

std::vector<EventTotal> RingPump::audit() {
    const std::scoped_lock lock(driver_mutex_);
    const Nanoseconds pause = pace_.pause();
    read_rings();
    audit_sources();
    move_to_backlog();
    if (pace_.pause() < pause) {
        rings_.ring();
    }
    return driver_.sampler->totals();
}

}  // namespace op
