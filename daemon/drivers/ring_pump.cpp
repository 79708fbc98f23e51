#include "daemon/drivers/ring_pump.h"

#include "daemon/drivers/overflow_brake.h"
#include "libop/base/file_io.h"

#include <algorithm>

namespace op {
namespace {

// What may pile up while the pipeline is busy: about 12 MB and 32 MB.
constexpr std::size_t default_waiting_samples = std::size_t{1} << 18U;
constexpr std::size_t default_waiting_changes = std::size_t{1} << 18U;

/// Bounds the cost of a fork storm, in which every record asks for a wake-up.
constexpr auto least_pause = std::chrono::milliseconds(1);

/// Moves what fits, and returns how many did not.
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
    : most_waiting_samples_(options.backlog_samples != 0 ? options.backlog_samples : default_waiting_samples),
      most_waiting_changes_(default_waiting_changes),
      brake_(options.is_lossless() ? std::make_unique<OverflowBrake>(target) : nullptr),
      driver_(open(options, target, rings_)),
      device_event_count_(open_regular_file("/sys/kernel/uevent_seqnum")) {
    if (brake_) {
        brake_->fit_to(driver_, most_waiting_samples_, most_waiting_changes_ / 4);
        most_waiting_samples_ += brake_->samples_in_flight();
        most_waiting_changes_ *= 2;
    }
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

RingPump::~RingPump() {
    if (const std::scoped_lock lock(driver_mutex_); brake_) {
        brake_->set_engaged(false);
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
}

void RingPump::pump_until(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
        std::unique_lock lock(driver_mutex_);
        read_rings();
        if (hardware_changed()) {
            audit_sources();
        }
        const bool had_changes = !fresh_.changes.empty();
        hand_over();
        const Nanoseconds timeout = brake_ ? std::min(pace_.pause(), brake_->beat()) : pace_.pause();
        lock.unlock();
        if (had_changes) {
            std::this_thread::sleep_for(least_pause);
        }
        rings_.wait(timeout);
    }
}

void RingPump::read_rings() {
    // Samples first: whatever a sample depends on happened before it, and so is read in the same pass.
    pass_began_ = monotonic_now();
    fresh_.read_at = record_clock_now();
    driver_.sampler->read(fresh_);
    for (const auto& source : driver_.change_sources) {
        source->read(fresh_);
    }
}

bool RingPump::hardware_changed() {
    const std::string count = read_at(device_event_count_.get(), 0, 32);
    return std::exchange(last_device_event_, count) != count;
}

void RingPump::audit_sources() {
    driver_.sampler->audit(fresh_);
    for (const auto& source : driver_.change_sources) {
        source->audit(fresh_);
    }
}

void RingPump::hand_over() {
    pace_.note_pass(fresh_.read_at, fresh_.samples.size(), !fresh_.changes.empty());
    const std::scoped_lock lock(backlog_mutex_);
    if (brake_) {
        // A caller may first wait for its command to start, which a pause would prevent for ever.
        const bool is_aging = is_being_taken_ && !backlog_.samples.empty();
        const Nanoseconds oldest =
            is_aging ? std::min(backlog_.samples.front().time, fresh_.read_at) : fresh_.read_at;
        brake_->note_pass(pass_began_,
                          {backlog_.samples.size(), backlog_.changes.size(), fresh_.read_at - oldest},
                          fresh_.counters);
    }
    backlog_.counters += fresh_.counters;
    backlog_.counters.add(Counter::lost_backlog,
                          move_records(fresh_.samples, backlog_.samples, most_waiting_samples_));
    for (const StackHold& hold : fresh_.stacks) {
        backlog_.hold(hold.chunk, hold.newest);
    }
    if (const std::size_t lost = move_records(fresh_.changes, backlog_.changes, most_waiting_changes_);
        lost != 0) {
        backlog_.counters.add(Counter::lost_task_records, lost);
        backlog_.changes.push_back({backlog_.read_at, RecordsLost{record_clock_now()}});
    }
    backlog_.read_at = fresh_.read_at;
    fresh_.clear();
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
    is_being_taken_ = true;
}

void RingPump::set_sampling(bool on) {
    const std::scoped_lock lock(driver_mutex_);
    driver_.sampler->set_sampling(on);
    if (brake_) {
        brake_->set_engaged(on);
    }
    if (on) {
        pace_.expect_samples(record_clock_now());
        rings_.ring();  // The thread may be in a wait that is too long now.
    }
    const std::scoped_lock backlog_lock(backlog_mutex_);
    is_being_taken_ = false;
}

std::vector<EventTotal> RingPump::audit() {
    const std::scoped_lock lock(driver_mutex_);
    const Nanoseconds pause = pace_.pause();
    read_rings();
    audit_sources();
    hand_over();
    if (pace_.pause() < pause) {
        rings_.ring();
    }
    return driver_.sampler->totals();
}

}  // namespace op
