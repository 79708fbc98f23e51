#include "daemon/foreground/survivors.h"

#include "daemon/process/pidfd.h"
#include "daemon/recorder/recorder_loop.h"
#include "daemon/system/proc_scan.h"
#include "libop/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

constexpr Nanoseconds min_listing_interval = 20 * millisecond;
/// A child that exits just after its parent is not worth a notice.
constexpr Nanoseconds notice_delay = 200 * millisecond;

/// The survivors are idle when together they use less than a tenth of a CPU for a second.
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

    /// is_idle() is false before this time.
    [[nodiscard]] Nanoseconds due() const { return since_ + idle_interval; }

    bool is_idle(const std::vector<RunningProcess>& processes) {
        if (monotonic_now() < due()) {
            return false;
        }
        since_ = monotonic_now();
        const Nanoseconds before = std::exchange(cpu_time_, read_cpu_time());
        // On an overloaded machine even a busy process gets little CPU time, so check its state too.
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

void record_survivors(Recorder& recorder, Interruption& interruption) {
    std::vector<RunningProcess> survivors = recorder.running_processes();
    if (survivors.empty()) {
        return;
    }
    IdleCheck check(recorder);
    const Nanoseconds notice_due = monotonic_now() + notice_delay;
    bool has_given_notice = false;
    // Listing them walks every task. So it is repeated only when a check is due, or the oldest has exited.
    Nanoseconds listed_at = monotonic_now();
    UniqueFd oldest = open_pidfd(static_cast<pid_t>(survivors.front().pid));
    const auto next_listing = [&](bool oldest_is_alive) {
        const Nanoseconds check_due = has_given_notice ? check.due() : notice_due;
        return oldest_is_alive ? check_due : listed_at + min_listing_interval;
    };
    run_recorder_loop(recorder, [&]() -> std::optional<WakeOn> {
        if (interruption.check()) {
            return std::nullopt;
        }
        const Nanoseconds now = monotonic_now();
        if (now >= next_listing(is_alive(oldest))) {
            listed_at = now;
            survivors = recorder.running_processes();
            if (survivors.empty() || check.is_idle(survivors)) {
                return std::nullopt;
            }
            oldest = open_pidfd(static_cast<pid_t>(survivors.front().pid));
            if (now >= notice_due && !std::exchange(has_given_notice, true)) {
                notice("going on while the processes that were left running are busy, or until Ctrl-C: " +
                       names_of(survivors));
            }
        }
        const bool oldest_is_alive = is_alive(oldest);
        return WakeOn{interruption.signal_fd(), oldest_is_alive ? oldest.get() : -1,
                      std::min(std::max(next_listing(oldest_is_alive), now) - now, interruption.time_left())};
    });
    survivors = recorder.running_processes();
    if (!survivors.empty()) {
        notice("still running, and no longer sampled: " + names_of(survivors));
    }
}

}  // namespace op
