#include "daemon/foreground/survivors.h"

#include "libop/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

constexpr int poll_milliseconds = 20;
/// A helper that is only a moment behind its parent is not worth a notice.
constexpr Nanoseconds notice_delay = 200 * millisecond;

/// Together they are idle once they use less than a tenth of a CPU over a second.
constexpr Nanoseconds idle_interval = second;
constexpr Nanoseconds max_idle_cpu_time = idle_interval / 10;

std::string names_of(const std::vector<RunningProcess>& processes) {
    constexpr std::size_t max_named = 10;
    std::vector<std::string> names;
    for (const RunningProcess& process : std::span(processes).first(std::min(processes.size(), max_named))) {
        names.push_back(fmt::format("{} ({})", printable(process.name), process.pid));
    }
    if (processes.size() > max_named) {
        names.push_back(fmt::format("and {} more", processes.size() - max_named));
    }
    return join(names, ", ");
}

class IdleCheck {
public:
    explicit IdleCheck(Recorder& recorder) : recorder_(&recorder), cpu_time_(read_cpu_time()) {}

    bool is_idle(const std::vector<RunningProcess>& processes) {
        if (monotonic_now() < since_ + idle_interval) {
            return false;
        }
        since_ = monotonic_now();
        const Nanoseconds before = std::exchange(cpu_time_, read_cpu_time());
        // On a crowded machine, a busy process can get as little as an idle one wants.
        return cpu_time_ - before < max_idle_cpu_time &&
               std::ranges::none_of(processes, is_runnable, &RunningProcess::pid);
    }

private:
    Nanoseconds read_cpu_time() {
        const CpuTime time = recorder_->family_cpu_time();
        return time.user + time.system;
    }

    Recorder* recorder_;
    Nanoseconds cpu_time_;
    Nanoseconds since_ = monotonic_now();
};

}  // namespace

void record_survivors(Recorder& recorder, const std::function<bool(int timeout)>& work) {
    std::vector<RunningProcess> survivors = recorder.running_processes();
    if (survivors.empty()) {
        return;
    }
    IdleCheck check(recorder);
    const Nanoseconds began = monotonic_now();
    Nanoseconds listed_at = began;
    bool has_told = false;
    while (!survivors.empty() && !check.is_idle(survivors) && work(poll_milliseconds)) {
        if (const Nanoseconds now = monotonic_now(); now >= listed_at + poll_milliseconds * millisecond) {
            listed_at = now;
            survivors = recorder.running_processes();
        }
        if (!survivors.empty() && listed_at >= began + notice_delay && !std::exchange(has_told, true)) {
            notice("going on while the processes that were left running are busy, or until Ctrl-C: " +
                   names_of(survivors));
        }
    }
    survivors = recorder.running_processes();
    if (!survivors.empty()) {
        notice("still running, and no longer sampled: " + names_of(survivors));
    }
}

}  // namespace op
