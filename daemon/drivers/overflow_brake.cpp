#include "daemon/drivers/overflow_brake.h"

#include "daemon/records/stack_store.h"

#include <fmt/format.h>

namespace op {
namespace {

/// Task and mapping records have no known rate. Even a burst of them takes longer than this to fill a ring.
constexpr Nanoseconds longest_run_time = 50 * millisecond;
constexpr Nanoseconds shortest_run_time = 2 * millisecond;

/// Samples in the backlog are lost if the recorder is killed.
constexpr Nanoseconds max_backlog_age = second;

}  // namespace

void OverflowBrake::configure(Driver& driver, std::size_t max_samples, std::size_t max_changes) {
    const RingCapacity& capacity = driver.capacity;
    max_run_time_ = std::clamp(capacity.time_to_fill / 4, shortest_run_time, longest_run_time);
    limits_ = {max_samples, max_changes, max_backlog_age};
    if (capacity.time_to_fill < 10 * shortest_run_time) {
        driver.info.notices.push_back(fmt::format(
            "a ring may fill in {:.1f} ms, which can be too soon to pause the tasks; sample less often, or "
            "lower --stack-size",
            static_cast<double>(capacity.time_to_fill) / millisecond));
    }

    // The pass that crosses the limit may bring full rings, and so may the next.
    const std::size_t bytes_in_flight = 2 * capacity.total_size;
    constexpr std::size_t smallest_sample = 32;
    samples_in_flight_ = bytes_in_flight / smallest_sample;
    StackStore& stacks = driver.sampler->stack_store();
    max_chunks_ = stacks.budget() / 2 / StackStore::chunk_size;
    // Twice, as chunks are not filled to the end, and stacks are shortened before the budget is spent.
    stacks.set_budget(stacks.budget() + 2 * bytes_in_flight);
    stacks_ = &stacks;
}

void OverflowBrake::set_enabled(bool on) {
    enabled_ = on;
    on ? watchdog_.pause_at(monotonic_now() + max_run_time_) : watchdog_.release();
}

bool OverflowBrake::is_behind(const Backlog& backlog) const {
    return backlog.samples >= limits_.samples || backlog.changes >= limits_.changes ||
           backlog.age >= limits_.age ||
           stacks_->chunks_in_use() >= (behind_ ? max_chunks_ / 2 : max_chunks_);
}

void OverflowBrake::note_pass(Nanoseconds began, const Backlog& backlog, Counters& counters) {
    if (enabled_) {
        behind_ = is_behind(backlog);
        watchdog_.pause_at(behind_ ? WatchdogState::immediately : began + max_run_time_);
    }
    const Nanoseconds time = std::max(counted_time_, watchdog_.time_paused());
    const std::uint64_t pauses = watchdog_.pauses();
    counters.add(Counter::paused_time, time - std::exchange(counted_time_, time));
    counters.add(Counter::pauses, pauses - std::exchange(counted_pauses_, pauses));
}

}  // namespace op
