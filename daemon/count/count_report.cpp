#include "daemon/count/count_report.h"

#include "libop/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

/// 100% for a task that never ran.
std::string percent_counted(const CounterReading& reading) {
    const auto share = reading.enabled == 0
                           ? 1
                           : static_cast<double>(reading.running) / static_cast<double>(reading.enabled);
    return fmt::format("{:.2f}", 100 * share);
}

std::string format_seconds(Nanoseconds time) {
    const std::uint64_t tenths = (time + second / 20) / (second / 10);
    return fmt::format("{}.{}", tenths / 10, tenths % 10);
}

std::string format_brief(const CountLayout& layout, const std::vector<SubjectCounts>& rows,
                         std::optional<Nanoseconds> wall_time) {
    std::string text = wall_time ? fmt::format("\ntimestamp,{}\n", format_seconds(*wall_time)) : "\n";
    for (const SubjectCounts& row : rows) {
        for (std::size_t event = 0; event < row.events.size(); ++event) {
            text += fmt::format(
                "{}{},{},{}\n", layout.separated_by.empty() ? "" : fmt::format("{},", row.number),
                layout.labels[event], row.events[event].count, percent_counted(row.events[event]));
        }
    }
    return text;
}

std::string format_table(const CountLayout& layout, const std::vector<SubjectCounts>& rows,
                         Nanoseconds duration, std::optional<Nanoseconds> wall_time) {
    std::size_t width = std::string_view("Event").size();
    for (const std::string& label : layout.labels) {
        width = std::max(width, label.size());
    }
    const auto line = [&](std::string_view number, std::string_view event, std::string_view count,
                          std::string_view percent) {
        return fmt::format("\t{}{:<{}}    {:<24} {}\n",
                           layout.separated_by.empty() ? "" : fmt::format("{:<12}", number), event, width,
                           count, percent);
    };
    std::string table = line(layout.separated_by, "Event", "Count", "% time counted");
    bool is_scaled = false;
    for (const SubjectCounts& row : rows) {
        for (std::size_t event = 0; event < row.events.size(); ++event) {
            const std::string percent = percent_counted(row.events[event]);
            is_scaled |= percent != "100.00";
            table += line(std::to_string(row.number), layout.labels[event],
                          fmt::format("{}", fmt::group_digits(row.events[event].count)), percent);
        }
    }
    const std::string time = wall_time
                                 ? "Current time (seconds since epoch): " + format_seconds(*wall_time)
                                 : fmt::format("Events were actively counted for {}.",
                                               duration < second ? fmt::format("{} nanoseconds", duration)
                                                                 : format_seconds(duration) + " seconds");
    return fmt::format("\n{}\nEvent counts ({}) for {}:\n{}", time, is_scaled ? "scaled" : "actual",
                       printable(layout.subject), table);
}

}  // namespace

std::vector<CounterReading> summed(const std::vector<SubjectCounts>& counts) {
    std::vector<CounterReading> sums;
    for (const SubjectCounts& subject : counts) {
        sums.resize(subject.events.size());
        for (std::size_t event = 0; event < sums.size(); ++event) {
            sums[event] += subject.events[event];
        }
    }
    return sums;
}

std::string format_counts(const CountLayout& layout, const std::vector<SubjectCounts>& counts,
                          Nanoseconds duration, std::optional<Nanoseconds> wall_time) {
    const std::vector<SubjectCounts> rows =
        layout.separated_by.empty() ? std::vector<SubjectCounts>{{0, summed(counts)}} : counts;
    return layout.brief ? format_brief(layout, rows, wall_time)
                        : format_table(layout, rows, duration, wall_time);
}

}  // namespace op
