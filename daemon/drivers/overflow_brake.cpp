#include "daemon/drivers/overflow_brake.h"

#include "daemon/records/stack_store.h"

#include <fmt/format.h>

namespace op {
namespace {

/// Task and mapping records have no known rate. Their rings outlast this in a storm of either.
constexpr Nanoseconds longest_leash = 50 * millisecond;
constexpr Nanoseconds shortest_leash = 2 * millisecond;

/// Samples that only wait in memory would go with the recorder if it were killed.
constexpr Nanoseconds longest_wait = second;

}  // namespace

void OverflowBrake::fit_to(Driver& driver, std::size_t most_samples, std::size_t most_changes) {
    const RingRoom& room = driver.room;
    leash_ = std::clamp(room.time_to_fill / 4, shortest_leash, longest_leash);
    most_ = {most_samples, most_changes, longest_wait};
    if (room.time_to_fill < 10 * shortest_leash) {
        driver.info.notices.push_back(fmt::format(
            "a ring may fill in {:.1f} ms, which can be too soon to pause the tasks; sample less often, or "
            "lower --stack-size",
            static_cast<double>(room.time_to_fill) / millisecond));
    }

    // The pass that finds the limit passed may have brought full rings, and so may the next.
    const std::size_t bytes_in_flight = 2 * room.total_size;
    constexpr std::size_t smallest_sample = 32;
    samples_in_flight_ = bytes_in_flight / smallest_sample;
    StackStore& stacks = driver.sampler->stack_store();
    most_chunks_ = stacks.budget() / 2 / StackStore::chunk_size;
    // Twice, as chunks are not filled to the end, and stacks are shortened before the budget is spent.
    stacks.set_budget(stacks.budget() + 2 * bytes_in_flight);
    stacks_ = &stacks;
}

void OverflowBrake::set_engaged(bool on) {
    engaged_ = on;
    on ? watchdog_.pause_at(monotonic_now() + leash_) : watchdog_.release();
}

bool OverflowBrake::is_behind(const Arrears& arrears) const {
    return arrears.samples >= most_.samples || arrears.changes >= most_.changes || arrears.age >= most_.age ||
           stacks_->chunks_in_use() >= (behind_ ? most_chunks_ / 2 : most_chunks_);
}

void OverflowBrake::note_pass(Nanoseconds began, const Arrears& arrears, Counters& counters) {
    if (engaged_) {
        behind_ = is_behind(arrears);
        watchdog_.pause_at(behind_ ? WatchdogBoard::at_once : began + leash_);
    }
    const Nanoseconds time = std::max(counted_time_, watchdog_.time_paused());
    const std::uint64_t pauses = watchdog_.pauses();
    counters.add(Counter::paused_time, time - std::exchange(counted_time_, time));
    counters.add(Counter::pauses, pauses - std::exchange(counted_pauses_, pauses));
}

}  // namespace op
