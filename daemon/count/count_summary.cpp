#include "daemon/count/count_summary.h"

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/session/elapsed.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

bool can_count(const std::string& name, const PmuCapabilities& machine) {
    try {
        return !plan_counting({{name}}, machine).events.front().is_substitute;
    } catch (const Error&) {
        return false;
    }
}

std::string rate_text(double per_second) {
    for (const auto& [unit, letter] : {std::pair{1e9, 'G'}, {1e6, 'M'}, {1e3, 'K'}}) {
        if (per_second >= unit) {
            return fmt::format("{:.2f} {}/s", per_second / unit, letter);
        }
    }
    return fmt::format("{:.1f} /s", per_second);
}

class SummaryRatios {
public:
    SummaryRatios(const SummaryPlan& plan, std::span<const CounterReading> counts, Nanoseconds elapsed)
        : plan_(&plan), counts_(counts), elapsed_(static_cast<double>(std::max<Nanoseconds>(elapsed, 1))) {}

    [[nodiscard]] std::string of(const std::string& event) const {
        const double count = count_of(event);
        if (event == "cpu-clock") {
            return fmt::format("{:.2f} CPUs busy", count / elapsed_);
        }
        // The clock includes the kernel even when cycles do not.
        if (const double time = count_of("cpu-clock");
            event == "cycles" && time > 0 && plan_->counts_kernel) {
            return fmt::format("{:.2f} GHz", count / time);
        }
        if (const double cycles = count_of("cycles"); event == "instructions" && cycles > 0) {
            return fmt::format("{:.2f} per cycle", count / cycles);
        }
        if (const double branches = count_of("branches"); event == "branch-misses" && branches > 0) {
            return fmt::format("{:.2f}% of branches", 100 * count / branches);
        }
        return rate_text(count * second / elapsed_);
    }

private:
    /// 0 if it was not counted.
    [[nodiscard]] double count_of(std::string_view event) const {
        const auto found = std::ranges::find(plan_->events, event);
        const auto index = static_cast<std::size_t>(found - plan_->events.begin());
        return index < counts_.size() ? static_cast<double>(counts_[index].count) : 0;
    }

    const SummaryPlan* plan_;
    std::span<const CounterReading> counts_;
    double elapsed_;
};

std::string summary_line(std::string_view amount, std::string_view name, std::string_view remark = {}) {
    return remark.empty() ? fmt::format("{:>19}  {}\n", amount, name)
                          : fmt::format("{:>19}  {:<16}  {}\n", amount, name, remark);
}

std::string event_line(const std::string& event, const CounterReading& reading, std::string remark) {
    if (reading.enabled != 0 && reading.running == 0) {
        return summary_line("not counted", event);
    }
    if (reading.running < reading.enabled - reading.enabled / 200) {
        remark += fmt::format(" (scaled from {:.0f}%)", 100 * static_cast<double>(reading.running) /
                                                            static_cast<double>(reading.enabled));
    }
    return summary_line(
        event == "cpu-clock" ? time_text(reading.count) : fmt::format("{}", fmt::group_digits(reading.count)),
        event, remark);
}

}  // namespace

SummaryPlan plan_summary(const PmuCapabilities& machine, bool may_count_kernel) {
    SummaryPlan plan{.events = {"cpu-clock"}, .counts_kernel = may_count_kernel};
    if (may_count_kernel) {
        plan.events.insert(plan.events.end(), {"context-switches", "cpu-migrations"});
    } else {
        plan.notes.emplace_back(
            "Context switches and migrations happen in the kernel: run as root for them.");
    }
    plan.events.emplace_back("page-faults");
    for (const char* name : {"cycles", "instructions", "branches", "branch-misses"}) {
        if (can_count(name, machine)) {
            plan.events.emplace_back(name);
        }
    }
    if (!machine.has_pmu()) {
        plan.notes.emplace_back(
            "This machine has no PMU, so it cannot count cycles, instructions or branches.");
    }
    return plan;
}

std::string format_summary(const SummaryPlan& plan, const std::string& subject,
                           std::span<const CounterReading> counts, const SummaryTimes& times) {
    const SummaryRatios ratios(plan, counts, times.elapsed);
    std::string text = fmt::format("\nCounts for {}:\n\n", printable(subject));
    for (std::size_t index = 0; index < counts.size(); ++index) {
        text += event_line(plan.events[index], counts[index], ratios.of(plan.events[index]));
    }
    text += "\n" + summary_line(time_text(times.elapsed), "elapsed");
    if (times.charged) {
        text += summary_line(time_text(times.charged->user), "user");
        text += summary_line(time_text(times.charged->system), "system");
    }
    return plan.notes.empty() ? text : fmt::format("{}\n{}\n", text, join(plan.notes, "\n"));
}

}  // namespace op
