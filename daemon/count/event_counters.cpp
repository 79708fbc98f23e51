#include "daemon/count/event_counters.h"

#include "daemon/capture/perf_refusal.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/events/machine.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace op {
namespace {

/// A task may end at any moment while its counters are being opened.
class CounterOpener {
public:
    CounterOpener(const Target& target, bool inherit) : target_(target), inherit_(inherit) {}

    /// False if the task has gone.
    bool open(const PerfCode& code, const EventInfo& event, CountedSubject subject,
              std::vector<UniqueFd>& counters) const {
        perf_event_attr attributes{.read_format =
                                       PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING};
        select_event(attributes, code);
        attributes.disabled = 1;
        attributes.inherit = inherit_ ? 1 : 0;
        attributes.enable_on_exec = target_.scope == Scope::command ? 1 : 0;
        attributes.exclude_kernel = event.kernel ? 0 : 1;
        attributes.exclude_user = event.user ? 0 : 1;
        UniqueFd counter = open_perf_event(attributes, subject.tid, subject.cpu);
        if (counter) {
            counters.push_back(std::move(counter));
            return true;
        }
        if (errno != ESRCH) {
            throw count_refusal(event.name, target_, errno);
        }
        return false;
    }

    bool open_all(const PlannedEvent& event, CountedSubject subject, std::vector<UniqueFd>& counters,
                  std::vector<UniqueFd>& gauges) const {
        const std::vector<PerfCode>& codes = event.type.codes;
        if (subject.tid < 0) {
            const PerfCode* code = code_on_cpu(codes, subject.cpu, kinds_);
            return code == nullptr || open(*code, event.info, subject, counters);
        }
        bool is_alive = std::ranges::all_of(
            codes, [&](const PerfCode& code) { return open(code, event.info, subject, counters); });
        if (event.type.needs_pmu() && codes.size() < kinds_.size()) {
            for (const CoreKind& kind : kinds_) {
                for (const int cpu : kind.cpus) {
                    if (code_on_cpu(codes, cpu, kinds_) != nullptr) {
                        is_alive &= open({PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY}, event.info,
                                         {subject.tid, cpu}, gauges);
                    }
                }
            }
        }
        return is_alive;
    }

private:
    const Target& target_;
    bool inherit_;
    std::vector<CoreKind> kinds_ = read_core_kinds();
};

CounterReading read_counter(const UniqueFd& counter) {
    CounterReading reading;
    if (read(counter.get(), &reading, sizeof reading) != sizeof reading) {
        throw os_error("cannot read a counter");
    }
    return reading;
}

/// By CPU, with the time spent waiting for input.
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

std::uint64_t growth(std::uint64_t before, std::uint64_t now) {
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

EventCounters::EventCounters(const std::vector<PlannedEvent>& events,
                             std::span<const CountedSubject> subjects, const Target& target, bool inherit) {
    const CounterOpener opener(target, inherit);
    for (const CountedSubject& subject : subjects) {
        Watched watched{subject};
        const bool is_alive = std::ranges::all_of(events, [&](const PlannedEvent& event) {
            Tally& tally = watched.tallies.emplace_back();
            tally.leaves_out_idle = event.is_clock() && subject.tid < 0;
            return opener.open_all(event, subject, tally.counters, tally.gauges);
        });
        if (is_alive) {
            watched_.push_back(std::move(watched));
        }
    }
}

bool EventCounters::has(int number) const {
    return std::ranges::any_of(watched_,
                               [number](const Watched& each) { return each.subject.number() == number; });
}

void EventCounters::start() {
    const auto enable = [](const UniqueFd& counter) {
        if (ioctl(counter.get(), PERF_EVENT_IOC_ENABLE, 0) != 0) {
            throw os_error("cannot start a counter");
        }
    };
    std::map<int, Nanoseconds> idle = idle_times();
    for (Watched& watched : watched_) {
        watched.idle_at_start = idle[watched.subject.cpu];
        for (const Tally& tally : watched.tallies) {
            std::ranges::for_each(tally.counters, enable);
            std::ranges::for_each(tally.gauges, enable);
        }
    }
}

CounterReading EventCounters::read_total(const Tally& tally) {
    std::vector<CounterReading> readings;
    std::ranges::transform(tally.counters, std::back_inserter(readings), read_counter);
    CounterReading total = across_kinds(readings);
    if (!tally.gauges.empty()) {
        total.enabled = 0;
        for (const UniqueFd& gauge : tally.gauges) {
            total.enabled += read_counter(gauge).running;
        }
    }
    return total;
}

std::vector<SubjectCounts> EventCounters::take() {
    std::optional<std::map<int, Nanoseconds>> idle;
    std::vector<SubjectCounts> counts;
    for (Watched& watched : watched_) {
        counts.push_back({watched.subject.number()});
        for (Tally& tally : watched.tallies) {
            CounterReading now = read_total(tally);
            if (tally.leaves_out_idle) {
                std::map<int, Nanoseconds>& times = idle ? *idle : idle.emplace(idle_times());
                now.count = growth(growth(watched.idle_at_start, times[watched.subject.cpu]), now.count);
            }
            const CounterReading step{growth(tally.taken.count, now.count),
                                      growth(tally.taken.enabled, now.enabled),
                                      growth(tally.taken.running, now.running)};
            tally.taken += step;
            counts.back().events.push_back(scaled(step));
        }
    }
    return counts;
}

}  // namespace op
