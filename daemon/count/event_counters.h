// Events counted on some tasks or CPUs, and scaled for the time in which they had no counter.
#pragma once

#include "daemon/records/target.h"
#include "libop/base/unique_fd.h"
#include "libop/events/core_kinds.h"
#include "libop/events/event_plan.h"

#include <optional>

namespace op {

/// The layout that read() on a perf event returns.
struct CounterReading {
    std::uint64_t count = 0;
    Nanoseconds enabled = 0;  ///< The time in which it should have counted.
    Nanoseconds running = 0;  ///< The time in which it did.

    CounterReading& operator+=(const CounterReading& other);
};

/// Extrapolates the count from the running time to the enabled time.
[[nodiscard]] CounterReading scaled(CounterReading reading);

/// Combines a task's counters for one event on each kind of core. Each is always enabled, but runs only while
/// the task is on its kind of core, so scaling them one by one would count events twice.
[[nodiscard]] CounterReading across_kinds(std::span<const CounterReading> readings);

struct SubjectCounts {
    int number = 0;
    std::vector<CounterReading> events;  ///< Scaled. All zero where its kind of core lacks the event.
};

class EventCounters {
public:
    /// `numbers` are tids if the target is per task, and otherwise CPUs. Tasks that have exited are left out.
    /// With `inherit`, tasks that they start are counted with them.
    EventCounters(const std::vector<PlannedEvent>& events, std::span<const std::uint32_t> numbers,
                  Target target, bool inherit);

    [[nodiscard]] bool has(int number) const;

    /// Not needed for a command, whose counters start at its exec.
    void start();

    /// Opens counters on any of `cpus` that has come online, and returns whether one has. A counter does not
    /// survive its CPU going offline, so call this about every 200 ms.
    bool follow_cpus(std::span<const std::uint32_t> cpus);

    /// What was counted since the last call. It works after the tasks have gone too.
    [[nodiscard]] std::vector<SubjectCounts> take();

private:
    struct EventState {
        std::vector<UniqueFd> counters;
        /// For an event that only some kinds of core have: these measure the task's time on those cores.
        std::vector<UniqueFd> core_clocks;
        /// A CPU's clock event also counts while the CPU is idle, so idle time is subtracted.
        bool subtracts_idle = false;
        CounterReading taken;
    };

    struct Watched {
        int number = 0;
        std::vector<EventState> events;

        // For a CPU.
        std::uint64_t incarnation = 0;
        Nanoseconds started = 0;
        Nanoseconds idle_at_start = 0;
        Nanoseconds last_seen = 0;  ///< When it was last seen online, and `idle` was read.
        Nanoseconds idle = 0;
        bool went_offline = false;
        std::vector<CounterReading> carried_over;  ///< Counts from before it went offline, not yet taken.
    };

    /// Nothing for a task that has exited.
    [[nodiscard]] std::optional<Watched> open(int number) const;
    // False if the task has exited, which it may do at any moment.
    bool open_event(const PlannedEvent& event, int number, EventState& state) const;
    bool open_counter(const PerfCode& code, const EventInfo& event, int tid, int cpu,
                      std::vector<UniqueFd>& counters) const;
    static void start(Watched& watched, Nanoseconds idle);
    void update_cpus();
    static std::vector<CounterReading> take(Watched& watched);

    static CounterReading read_total(const EventState& state);

    std::vector<PlannedEvent> events_;
    Target target_;
    bool inherit_;
    std::vector<CoreKind> kinds_ = read_core_kinds();
    std::vector<Watched> watched_;
};

}  // namespace op
