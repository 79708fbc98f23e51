// Events counted on some tasks or CPUs, and scaled for the time in which they had no counter.
#pragma once

#include "daemon/records/target.h"
#include "libop/base/unique_fd.h"
#include "libop/events/core_kinds.h"
#include "libop/events/event_plan.h"

#include <optional>

namespace op {

/// As the kernel gives it.
struct CounterReading {
    std::uint64_t count = 0;
    Nanoseconds enabled = 0;  ///< The time in which it should have counted.
    Nanoseconds running = 0;  ///< The time in which it did.

    CounterReading& operator+=(const CounterReading& other);
};

/// The count for all of its enabled time, at the rate seen while it ran.
[[nodiscard]] CounterReading scaled(CounterReading reading);

/// The reading of a task's event that has a counter for each kind of core. Each of those is enabled all
/// the while, but can run only while the task is on its kind: scaled one by one, they would count it twice.
[[nodiscard]] CounterReading across_kinds(std::span<const CounterReading> readings);

/// A task on any CPU, or a CPU with any task.
struct CountedSubject {
    int tid = -1;
    int cpu = -1;

    [[nodiscard]] int number() const { return tid >= 0 ? tid : cpu; }
};

struct SubjectCounts {
    int number = 0;
    std::vector<CounterReading> events;  ///< Scaled. All zero where its kind of core lacks the event.
};

class EventCounters {
public:
    /// Tasks that have exited are left out. With `inherit`, tasks that they start are counted with them.
    EventCounters(const std::vector<PlannedEvent>& events, std::span<const CountedSubject> subjects,
                  Target target, bool inherit);

    [[nodiscard]] bool has(int number) const;

    /// A command's counters need no start: they do so at its exec.
    void start();

    /// For counters of CPUs, about every 200 ms: opens them on those of `cpus` that have come online, as none
    /// survives its CPU's going offline. Returns whether any has come.
    bool follow_cpus(std::span<const std::uint32_t> cpus);

    /// What was counted since the last call. It works after the tasks have gone too.
    [[nodiscard]] std::vector<SubjectCounts> take();

private:
    struct Tally {
        std::vector<UniqueFd> counters;
        /// For an event that only some kinds of core have: clocks of the task's time on their CPUs.
        std::vector<UniqueFd> gauges;
        /// A CPU's clock runs on while it idles, and that is to be taken off.
        bool leaves_out_idle = false;
        CounterReading taken;
    };

    struct Watched {
        CountedSubject subject;
        std::vector<Tally> tallies;

        // For a CPU.
        std::uint64_t incarnation = 0;
        Nanoseconds started = 0;
        Nanoseconds idle_at_start = 0;
        Nanoseconds last_seen = 0;  ///< Online, with this idle time. One that has gone tells of none.
        Nanoseconds idle = 0;
        bool has_gone = false;
        std::vector<CounterReading> carried;  ///< Not yet taken, from before it last went offline.
    };

    /// Nothing for a task that has exited.
    [[nodiscard]] std::optional<Watched> open(CountedSubject subject) const;
    static void start(Watched& watched, Nanoseconds idle);
    void look_at_cpus();
    static std::vector<CounterReading> take(Watched& watched);

    static CounterReading read_total(const Tally& tally);

    std::vector<PlannedEvent> events_;
    Target target_;
    bool inherit_;
    std::vector<CoreKind> kinds_ = read_core_kinds();
    std::vector<Watched> watched_;
};

}  // namespace op
