#include "daemon/count/event_counters.h"

#include "daemon/perf/perf_refusal.h"
#include "daemon/system/online_cpus.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/events/counter_options.h"
#include "libop/events/machine.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace op {
namespace {

CounterReading read_counter(const UniqueFd& counter) {
    CounterReading reading;
    if (read(counter.get(), &reading, sizeof reading) != sizeof reading) {
        throw os_error("cannot read a counter");
    }
    return reading;
}

/// By CPU, including iowait.
std::map<int, Nanoseconds> idle_times() {
    std::map<int, Nanoseconds> times;
    const std::string text = read_file("/proc/stat").value_or("");
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> words = split(line, ' ');
        const auto cpu = line.starts_with("cpu") ? parse_number(words[0].substr(3)) : std::nullopt;
        if (cpu && words.size() > 5) {
            times[static_cast<int>(*cpu)] =
                (parse_number(words[4]).value_or(0) + parse_number(words[5]).value_or(0)) * clock_tick();
        }
    }
    return times;
}

std::uint64_t increase(std::uint64_t before, std::uint64_t now) {
    return now - std::min(before, now);
}

}  // namespace

CounterReading& CounterReading::operator+=(const CounterReading& other) {
    count += other.count;
    enabled += other.enabled;
    running += other.running;
    return *this;
}

CounterReading scaled(CounterReading reading) {
    reading.running = std::min(reading.running, reading.enabled);
    if (reading.running != 0 && reading.running != reading.enabled) {
        reading.count = static_cast<std::uint64_t>(
            std::round(static_cast<long double>(reading.count) * reading.enabled / reading.running));
    }
    return reading;
}

CounterReading across_kinds(std::span<const CounterReading> readings) {
    CounterReading sum;
    for (const CounterReading& reading : readings) {
        sum = {sum.count + reading.count, std::max(sum.enabled, reading.enabled),
               sum.running + reading.running};
    }
    return sum;
}

EventCounters::EventCounters(const std::vector<PlannedEvent>& events, std::span<const std::uint32_t> numbers,
                             Target target, bool inherit)
    : events_(events), target_(std::move(target)), inherit_(inherit) {
    for (const std::uint32_t number : numbers) {
        if (std::optional<Watched> watched = open(static_cast<int>(number))) {
            watched_.push_back(std::move(*watched));
        }
    }
}

bool EventCounters::open_counter(const PerfCode& code, const EventInfo& event, int tid, int cpu,
                                 std::vector<UniqueFd>& counters) const {
    perf_event_attr attributes{.read_format =
                                   PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING};
    select_event(attributes, code);
    attributes.disabled = 1;
    attributes.inherit = inherit_ ? 1 : 0;
    attributes.enable_on_exec = target_.scope == Scope::command ? 1 : 0;
    attributes.exclude_kernel = event.kernel ? 0 : 1;
    attributes.exclude_user = event.user ? 0 : 1;
    static const bool is_mediated = CounterFacts::read().is_mediated;
    attributes.exclude_guest = is_mediated && code.type != PERF_TYPE_SOFTWARE ? 1 : 0;
    UniqueFd counter = open_perf_event(attributes, tid, cpu);
    if (!counter && errno == EOPNOTSUPP) {  // Some PMUs cannot count in a guest.
        attributes.exclude_guest = 1;
        counter = open_perf_event(attributes, tid, cpu);
    }
    if (!counter && errno != ESRCH) {
        throw counting_error(event.name, target_, errno);
    }
    return static_cast<bool>(counters.emplace_back(std::move(counter)));
}

bool EventCounters::open_event(const PlannedEvent& event, int number, EventState& state) const {
    const std::vector<PerfCode>& codes = event.type.codes;
    if (!target_.per_task()) {
        state.subtracts_idle = event.is_clock();
        const PerfCode* code = code_on_cpu(codes, number, kinds_);
        return code == nullptr || open_counter(*code, event.info, -1, number, state.counters);
    }
    bool is_alive = std::ranges::all_of(codes, [&](const PerfCode& code) {
        return open_counter(code, event.info, number, -1, state.counters);
    });
    if (event.type.needs_pmu() && codes.size() < kinds_.size()) {
        for (const CoreKind& kind : kinds_) {
            for (const int cpu : kind.cpus) {
                if (code_on_cpu(codes, cpu, kinds_) != nullptr) {
                    is_alive &= open_counter({PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY}, event.info, number,
                                             cpu, state.core_clocks);
                }
            }
        }
    }
    return is_alive;
}

std::optional<EventCounters::Watched> EventCounters::open(int number) const {
    Watched watched{.number = number, .incarnation = target_.per_task() ? 0 : cpu_incarnation(number)};
    watched.carried_over.resize(events_.size());
    const bool is_alive = std::ranges::all_of(events_, [&](const PlannedEvent& event) {
        return open_event(event, number, watched.events.emplace_back());
    });
    return is_alive ? std::optional(std::move(watched)) : std::nullopt;
}

bool EventCounters::has(int number) const {
    return std::ranges::find(watched_, number, &Watched::number) != watched_.end();
}

void EventCounters::start(Watched& watched, Nanoseconds idle) {
    const auto enable = [](const UniqueFd& counter) {
        if (ioctl(counter.get(), PERF_EVENT_IOC_ENABLE, 0) != 0) {
            throw os_error("cannot start a counter");
        }
    };
    watched.idle = watched.idle_at_start = idle;
    watched.last_seen = watched.started = monotonic_now();
    for (const EventState& state : watched.events) {
        std::ranges::for_each(state.counters, enable);
        std::ranges::for_each(state.core_clocks, enable);
    }
}

void EventCounters::start() {
    std::map<int, Nanoseconds> idle = idle_times();
    for (Watched& watched : watched_) {
        start(watched, idle[watched.number]);
    }
}

void EventCounters::update_cpus() {
    const bool needs_idle = std::ranges::any_of(events_, &PlannedEvent::is_clock);
    const std::map<int, Nanoseconds> idle = needs_idle ? idle_times() : std::map<int, Nanoseconds>{};
    const Nanoseconds now = monotonic_now();
    for (Watched& watched : watched_) {
        watched.went_offline |= cpu_incarnation(watched.number) != watched.incarnation;
        if (const auto found = idle.find(watched.number); found != idle.end() && !watched.went_offline) {
            watched.idle = found->second;
            watched.last_seen = now;
        }
    }
}

bool EventCounters::follow_cpus(std::span<const std::uint32_t> cpus) {
    update_cpus();
    bool any_came_online = false;
    for (const std::uint32_t cpu : cpus) {
        const int number = static_cast<int>(cpu);
        const auto known = std::ranges::find(watched_, number, &Watched::number);
        if (known != watched_.end() && !known->went_offline) {
            continue;
        }
        std::optional<Watched> fresh;
        try {
            kinds_ = read_core_kinds();  // The kernel reports a CPU's kind only while it is online.
            fresh = open(number);
        } catch (const Error& error) {
            if (error.error_number() != ENODEV) {  // ENODEV: offline, or in mid-hotplug.
                throw;
            }
        }
        if (!fresh) {
            continue;
        }
        start(*fresh, idle_times()[number]);
        if (known != watched_.end()) {
            fresh->carried_over = take(*known);
            *known = std::move(*fresh);
        } else {
            watched_.push_back(std::move(*fresh));
            std::ranges::sort(watched_, {}, &Watched::number);
        }
        any_came_online = true;
    }
    return any_came_online;
}

CounterReading EventCounters::read_total(const EventState& state) {
    std::vector<CounterReading> readings;
    std::ranges::transform(state.counters, std::back_inserter(readings), read_counter);
    CounterReading total = across_kinds(readings);
    if (!state.core_clocks.empty()) {
        total.enabled = 0;
        for (const UniqueFd& core_clock : state.core_clocks) {
            total.enabled += read_counter(core_clock).running;
        }
    }
    return total;
}

std::vector<CounterReading> EventCounters::take(Watched& watched) {
    std::vector<CounterReading> readings =
        std::exchange(watched.carried_over, std::vector<CounterReading>(watched.events.size()));
    for (std::size_t index = 0; index < readings.size(); ++index) {
        EventState& state = watched.events[index];
        CounterReading now = read_total(state);
        if (state.subtracts_idle) {
            now.count = increase(increase(watched.idle_at_start, watched.idle),
                                 std::min(now.count, watched.last_seen - watched.started));
        }
        const CounterReading step{increase(state.taken.count, now.count),
                                  increase(state.taken.enabled, now.enabled),
                                  increase(state.taken.running, now.running)};
        state.taken += step;
        readings[index] += scaled(step);
    }
    return readings;
}

std::vector<SubjectCounts> EventCounters::take() {
    if (!target_.per_task()) {
        update_cpus();
    }
    std::vector<SubjectCounts> counts;
    counts.reserve(watched_.size());
    for (Watched& watched : watched_) {
        counts.push_back({watched.number, take(watched)});
    }
    return counts;
}

}  // namespace op
